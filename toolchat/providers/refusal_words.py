"""The words by which servers say why they refuse a request. They agree on no error codes."""

import json
import re
from collections.abc import Iterator
from functools import cached_property

_MAX_CHARS = 20_000
_MAX_DEPTH = 8

# A body may also repeat the request, or the model's own text. Those say nothing of the cause.
_TELLING_KEYS = {
    *("detail", "details", "metadata", "raw", "title", "code", "type", "reason", "status"),
    *("violations", "quotaid", "retrydelay"),
}
_TELLING_ENDINGS = ("error", "errors", "error_code", "error_description", "message", "msg")


class Phrases:
    """Matches whole words only. A space also stands for the `_` or `-` of an error's code."""

    def __init__(self, *phrases: str) -> None:
        self._phrases = phrases

    def are_in(self, text: str) -> bool:
        return self._pattern.search(text) is not None

    def remove_from(self, text: str) -> str:
        return self._pattern.sub("", text)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """Compiling all of these would slow every start, and most runs meet no refusal."""
        choices = "|".join(self._phrases).replace(" ", "[ _-]")
        return re.compile(rf"(?<![a-z0-9])(?:{choices})(?![a-z0-9])", re.IGNORECASE)


_CONTEXT = Phrases(r"context ?(length|window|size|limit)")
_EXCESS = Phrases(
    r"exceed(s|ed|ing)?",
    r"overflows?",
    r"too (long|large|small)",
    r"(greater|longer|larger|more) than",
    r"reached|is full",
    r"(not|cannot|doesn't|won't) fit",
    r"(over|beyond) the",
)
_OVERFLOW = Phrases(
    r"max(imum)? (context|prompt length|model length)",
    r"context (length|window|size) (is|of) (only )?\d+",
    r"context(window|length)exceeded(error|exception)?",
    r"(prompt|input) (is )?too long",
    r"(input tokens|prompt) exceeds? (the )?(configured limit|max length)",
    r"exceeded model token limit",
    r"maximum allowed input length",
    r"range of input length",
    r"max new tokens\W? must be <= \d+\. Given: \d+ \W?inputs",
)
_OVERFLOW_OR_RATE_LIMIT = Phrases(
    r"too many (input )?tokens",
    r"(input|prompt) token count",
    r"number of tokens allowed",
    r"reduce the length",
)

RATE_LIMIT = Phrases(
    r"rate limit(s|ed)?",
    r"(tokens|requests) per (min|minute|hour|day)",
    r"too many (requests|tokens, please wait)",
)
NO_CREDIT = Phrases(
    r"insufficient (quota|balance|credits?|funds)",
    r"credit balance is too low",
    r"exceeded current quota error",
    r"billing (hard limit|not active)",
)
SPENDING_LIMIT = Phrases(
    r"spend(ing)? limit (reached|exceeded)|monthly spending (limit|cap)",
    r"reached your (specified )?(workspace )?API usage limits",
    r"budget (has been )?exceeded",
)
# The first is in the ids of Gemini's quotas. Other daily limits roll, and state a true wait.
DAILY_QUOTA = Phrases(r"[a-z]{1,60}PerDay[a-z]{0,60}", r"free models per day")
# A refusal of a schema may quote any word, such as a payment tool's "insufficient_funds".
SCHEMA = Phrases(r"schemas?")

_TOOLS = r"tools|functions|tool us(e|age)|(tool|function|tool/function) ?call(s|ing)?"
# A kind of tool, or one field of a tool, can be refused by a server that takes tools.
_KINDS = ("custom", "parallel", "multiple", "strict", "built in", "namespace", "forced", "deferred")
_NOT_A_KIND = "".join(f"(?<!{kind} )" for kind in _KINDS)
_NOT_A_PART = r"(?!\[|\.\w|_| (of|with) (type|strict))"
NO_TOOLS = Phrases(
    rf"(not|doesn't) support ({_TOOLS}){_NOT_A_PART}",
    rf"{_NOT_A_KIND}({_TOOLS}|tool)\W{{1,3}}(is |are )?(not |un)(supported|enabled)"
    r"(?! tool type)",
    r"no endpoints found that support tool use",
    r"enable auto tool choice",
    r"tools param requires",
    r"(unrecognized|unknown|unsupported) (request )?(argument|parameter|field)s?( supplied)?"
    rf"\W{{1,4}}tools{_NOT_A_PART}",
)
NO_TOOL_PARSER = Phrases(r"enable auto tool choice", r"tools param requires")
NO_STREAMED_TOOLS = Phrases(
    rf"({_TOOLS}) ((is|are) not supported )?(in|with|when|while) stream(ing)?",
)
TOO_MANY_TOOLS = Phrases(
    r"tools\W{1,4}(array too long|maximum number of items)",
    r"(too many|(at most|maximum of|more than) \d+|maximum number of) (tools|functions?)",
    r"schemas? (is |are )?too complex|schemas contains? too many|grammar is too large",
)
# llama.cpp answers 500 to these faults of the request.
BAD_REQUEST = Phrases(
    r"failed to parse (tools|messages|grammar)",
    r"json schema conversion failed",
    r"(image|audio) input is not supported",
)
NO_PROVIDER = Phrases(r"no endpoints found that (can handle|support)")
NO_PROVIDER_FOR_POLICY = Phrases(r"no endpoints (found|available) matching your")

_IS_BAD = r"((is|was|has|been|reported|as) ){0,4}(invalid|not valid|expired|revoked|leaked)"
BAD_KEY = Phrases(r"(invalid|incorrect|expired|revoked) (api ?)?key", rf"key {_IS_BAD}")
# In a 400, a plain "key" is more likely one of a JSON object.
BAD_API_KEY = Phrases(
    r"(invalid|incorrect|expired|revoked|pass a valid) (x )?api ?key",
    rf"api ?key {_IS_BAD}",
    r"(missing|invalid) authorization header",
)

MODEL = Phrases(r"models?|deployment ?(not ?found)?")
MISSING = Phrases(
    r"not ?(found|exist|exists|loaded|available|provisioned|served|a valid)",
    r"(unknown|invalid|unsupported|no such|no) models?",
    r"decommissioned|deprecated|retired|no longer",
)
# What is then missing or retired is a feature, and not the model.
FEATURE_OF_MODEL = Phrases(r"(for|with|on|by) this model")
OTHER_API = Phrases(
    r"(only supported|not supported) in (the )?/?v1/(responses|chat/completions)",
    r"(does not support|only supported (in|by)) (the )?(responses|chat completions) api",
)
NO_DEPLOYMENT = Phrases(r"deployment ?not ?found", r"deployment for this resource does not exist")
API_VERSION = Phrases(r"(missing|invalid|unsupported) api version", r"api version not supported")
WANTS_TLS = Phrases(r"HTTP request (was sent to HTTPS port|to an HTTPS server)|speaking plain HTTP")
UNKNOWN_PATH = Phrases(
    r"^(\d{3}\W{1,3})?((page|file|resource|route|path|url|endpoint) )?not found",
    r"(invalid|unknown|unexpected|unrecognized|no such) (request )?(url|path|endpoint|route)",
    r"method not allowed",
    r"no (matching )?route",
    r"(POST|GET)( |:)/\S{0,200}",
)


def mentions_overflow(text: str) -> bool:
    """Tell whether a server's words say that the request does not fit the context window."""
    if _CONTEXT.are_in(text) and _EXCESS.are_in(text):
        return True
    if _OVERFLOW.are_in(text):
        return True
    return _OVERFLOW_OR_RATE_LIMIT.are_in(text) and not RATE_LIMIT.are_in(text)


def read_words(body: str) -> str:
    """Return the sentences and codes in an error's body, one to a line."""
    try:
        words = "\n".join(_list_words(json.loads(body), _MAX_DEPTH))
    except (ValueError, RecursionError):
        words = body
    return words[:_MAX_CHARS]


def _list_words(value: object, depth_left: int) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list) and depth_left:
        for each in value:
            yield from _list_words(each, depth_left - 1)
    elif isinstance(value, dict) and depth_left:
        for key, each in value.items():
            if key.lower() in _TELLING_KEYS or key.lower().endswith(_TELLING_ENDINGS):
                yield from _list_words(each, depth_left - 1)
