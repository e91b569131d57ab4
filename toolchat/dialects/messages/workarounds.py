"""What servers refuse in a Messages request, and the changes to a profile that get round it."""

import re
from collections.abc import Collection

from toolchat.dialects.refusals.blame import blames_signature
from toolchat.dialects.refusals.workarounds import (
    OptionalField,
    Workaround,
    match_field,
    write_notice,
)

_BOUND = "bound to a different conversation"
_DROPPING_STALE_THINKING = (
    "The server refused earlier thinking, since the prompt, the tools or the history have changed "
    "after it. Going on with drop_stale_thinking = true, so that the server leaves it out."
)

_STRICT = (
    r"\bstrict\b|too complex|grammar|invalid schema|schemas? contains too many"
    r"|for '\w+' type|structured.outputs"
)
_FORCING = "tool.choice|forced? tool"
_SEARCH = "tool.search|defer_loading|tool.reference"
_MEDIA = r"\bimages?\b|multi-?modal|\bvision\b"
_PAST_THINKING = r"messages\W.{0,80}thinking|(content|block|variant).{0,12}\Wthinking"

# The first match wins.
_OPTIONAL_FIELDS = (
    OptionalField("eager_input", '"eager_input_streaming":', {"live_arguments": False}),
    OptionalField("cache.control|prompt.caching", '"cache_control":', {"cache_marks": False}),
    # Without the marks, the prompt is a plain string.
    OptionalField(r"\bsystem\b.{0,80}\bstring", '"system":[', {"cache_marks": False}),
    OptionalField("disable_parallel", '"disable_parallel_tool_use":', {"parallel": None}),
    OptionalField(_FORCING, '"tool_choice":{"type":"any"', {"forced_choice": False}),
    OptionalField(_FORCING, '"tool_choice":{"type":"tool"', {"forced_choice": False}),
    OptionalField("tool.choice", '"tool_choice":', {"tool_choice": False}),
    OptionalField(_SEARCH, '"defer_loading":', {"tool_search": False}),
    OptionalField(_STRICT, '"strict":true', {"strict": False}),
    OptionalField(
        r"block_binding|anthropic.beta|beta flag",
        '"block_binding":',
        {"drop_stale_thinking": False, "resend_reasoning": False},
    ),
    OptionalField("effort|output_config", '"output_config":', {"reasoning_effort": ""}),
    OptionalField(_PAST_THINKING, '"type":"thinking"', {"resend_reasoning": False}),
    OptionalField("thinking", '"thinking":{"type":"disabled"', {"reasoning_effort": ""}),
    OptionalField("thinking|adaptive", '"display":"summarized"', {"reasoning": False}),
    OptionalField(r"\bdocuments?\b|\bpdf\b", '"type":"document"', {"files": False}),
    OptionalField(_MEDIA, '"type":"image"', {"images": False}),
)

_SENT_MAX_TOKENS = re.compile(r'"max_tokens":(\d{1,9})\b')
_NAMES_MAX_TOKENS = re.compile(r"max.(output.|completion.)?tokens|maximum tokens", re.IGNORECASE)
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}\b)")
# The digits in a model's name are no count.
_COUNT = re.compile(r"(?<![\w-])\d{4,9}(?![\w-])")
_CONTEXT_WINDOW = re.compile(r"(?:context length is |max_model_len\D{1,20}|\+ \d+ > )(\d{4,9})\b")
_REPLIES_IN_A_WINDOW = 4


def find_workaround(message: str, sent_body: str, applied: Collection[str]) -> Workaround | None:
    # A complaint of a signature names remedies and places, in words that would match other fields.
    if blames_signature(message):
        return _drop_stale_thinking(message, sent_body, applied)
    lower_limit = _lower_max_tokens(message, sent_body, applied)
    return lower_limit or match_field(_OPTIONAL_FIELDS, message, sent_body, applied)


def _drop_stale_thinking(
    message: str,
    sent_body: str,
    applied: Collection[str],
) -> Workaround | None:
    if _BOUND not in message or "drop_stale_thinking" in applied:
        return None
    # Only adaptive thinking takes the setting.
    if '"thinking":{"type":"disabled"' in sent_body:
        return None
    return Workaround({"drop_stale_thinking": True}, _DROPPING_STALE_THINKING)


def _lower_max_tokens(message: str, sent_body: str, applied: Collection[str]) -> Workaround | None:
    sent = _SENT_MAX_TOKENS.search(sent_body)
    if sent is None or "max_tokens" in applied or not _NAMES_MAX_TOKENS.search(message):
        return None
    limits = [limit for limit in _read_limits(message) if limit < int(sent[1])]
    if not limits:
        return None
    changes = {"max_tokens": max(limits)}
    return Workaround(changes, write_notice(message, changes))


def _read_limits(message: str) -> list[int]:
    """List the numbers in a server's words that may be the most tokens for one reply."""
    message = _THOUSANDS_COMMA.sub("", message)
    window = _CONTEXT_WINDOW.search(message)
    if window is not None:
        # The prompt and the reply share it, and the prompt will grow.
        return [int(window[1]) // _REPLIES_IN_A_WINDOW]
    return [int(count) for count in _COUNT.findall(message)]
