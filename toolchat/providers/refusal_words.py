"""The words by which servers say why they refuse a request. They agree on no error codes."""

import json
import re
from collections.abc import Iterator

_MAX_CHARS = 20_000
_MAX_DEPTH = 8

# A body may also repeat the request, or the model's own text. Those say nothing of the cause.
_TELLING_KEYS = {
    *("error", "errors", "message", "msg", "detail", "details", "metadata", "raw", "title"),
    *("code", "error_code", "type", "reason", "status", "violations", "quotaId", "retryDelay"),
}


def _any_phrase(*phrases: str) -> re.Pattern[str]:
    """Match whole words only. A space also stands for the `_` or `-` of an error's code."""
    choices = "|".join(phrases).replace(" ", "[ _-]")
    return re.compile(rf"(?<![a-z0-9])(?:{choices})(?![a-z0-9])", re.IGNORECASE)


_CONTEXT = _any_phrase(r"context ?(length|window|size|limit)")
_EXCESS = _any_phrase(
    r"exceed(s|ed|ing)?",
    r"overflows?",
    r"too (long|large|small)",
    r"(greater|longer|larger|more) than",
    r"reached|is full",
)
_OVERFLOW = _any_phrase(
    r"max(imum)? (context|prompt length|model length)",
    r"context (length|window|size) (is|of) (only )?\d+",
    r"too many (input )?tokens",
    r"(prompt|input) (is )?too long",
    r"(input|prompt) token count",
    r"number of tokens allowed",
    r"reduce the length",
    r"(input tokens|prompt) exceeds? (the )?(configured limit|max length)",
    r"exceeded model token limit",
    r"maximum allowed input length",
    r"range of input length",
)

RATE_LIMIT = _any_phrase(
    r"rate limit(s|ed)?",
    r"(tokens|requests) per (min|minute|hour|day)",
    r"too many (requests|tokens, please wait)",
)
NO_CREDIT = _any_phrase(
    r"insufficient (quota|balance|credits?|funds)",
    r"credit balance is too low",
    r"exceeded current quota error",
    r"billing (hard limit|not active)",
)
SPENDING_LIMIT = _any_phrase(
    r"spend(ing)? limit (reached|exceeded)|monthly spending (limit|cap)",
    r"reached your (specified )?(workspace )?API usage limits",
    r"budget (has been )?exceeded",
)
# The first is in the ids of Gemini's quotas. Other daily limits roll, and state a true wait.
DAILY_QUOTA = re.compile(r"PerDay(?![a-z])|\bfree-models-per-day\b")

_TOOLS = r"tools|functions|tool use|(tool|function) ?call(s|ing)?"
# A kind of tool, or one field of a tool, can be refused by a server that takes tools.
_NOT_A_KIND = r"(?<!custom )(?<!parallel )(?<!strict )(?<!built-in )(?<!namespace )"
_NOT_A_PART = r"(?!\[|\.\w|_| (of|with) (type|strict))"
NO_TOOLS = _any_phrase(
    rf"(not|doesn't) support ({_TOOLS}){_NOT_A_PART}",
    rf"{_NOT_A_KIND}({_TOOLS}|tool)\W{{1,3}}(is |are )?(not |un)(supported|enabled)",
    r"no endpoints found that support tool use",
    r"enable auto tool choice",
    r"tools param requires",
    r"(unrecognized|unknown|unsupported) (request )?(argument|parameter|field)s?( supplied)?"
    rf"\W{{1,4}}tools{_NOT_A_PART}",
)
NO_PROVIDER = _any_phrase(r"no endpoints found that (can handle|support)")
NO_PROVIDER_FOR_POLICY = _any_phrase(r"no endpoints (found|available) matching your")

_IS_BAD = r"((is|was|has|been|reported|as) ){0,4}(invalid|not valid|expired|revoked|leaked)"
BAD_KEY = _any_phrase(r"(invalid|incorrect|expired|revoked) (api ?)?key", rf"key {_IS_BAD}")
# In a 400, a plain "key" is more likely one of a JSON object.
BAD_API_KEY = _any_phrase(
    r"(invalid|incorrect|expired|revoked|pass a valid) (x )?api ?key",
    rf"api ?key {_IS_BAD}",
    r"(missing|invalid) authorization header",
)

MODEL = _any_phrase(r"models?|deployment ?(not ?found)?")
MISSING = _any_phrase(
    r"not ?(found|exist|exists|loaded|available|provisioned|served|a valid)",
    r"(unknown|invalid|unsupported|no such|no) models?",
    r"decommissioned|deprecated|retired|no longer",
)
OTHER_API = _any_phrase(
    r"(only supported|not supported) in (the )?/?v1/(responses|chat/completions)",
    r"(does not support|only supported (in|by)) (the )?(responses|chat completions) api",
)
API_VERSION = _any_phrase(
    r"(missing|invalid|unsupported) api version", r"api version not supported"
)
WANTS_TLS = _any_phrase(
    r"HTTP request (was sent to HTTPS port|to an HTTPS server)|speaking plain HTTP"
)
UNKNOWN_PATH = _any_phrase(
    r"^(\d{3}\W{1,3})?((page|file|resource|route|path|url|endpoint) )?not found",
    r"(invalid|unknown|unexpected|unrecognized|no such) (request )?(url|path|endpoint|route)",
    r"method not allowed",
    r"no (matching )?route",
    r"(POST|GET)( |:)/\S{0,200}",
)


def mentions_overflow(text: str) -> bool:
    """Tell whether a server's words say that the request does not fit the context window."""
    if RATE_LIMIT.search(text):
        return False
    if _CONTEXT.search(text) and _EXCESS.search(text):
        return True
    return _OVERFLOW.search(text) is not None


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
            if key in _TELLING_KEYS:
                yield from _list_words(each, depth_left - 1)
