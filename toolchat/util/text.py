"""Makes text from a user, model or tool safe to show, store and send."""

import re

from toolchat.sdk.exact_json import write_json
from toolchat.sdk.text import head_and_tail, one_line

__all__ = [
    "estimate_tokens",
    "head_and_tail",
    "one_line",
    "repair_surrogates",
    "to_json",
    "visible",
    "visible_in_place",
]

_SURROGATE = re.compile("[\ud800-\udfff]")

# These are the controls other than tab and newline, the bidi marks, and the characters that take
# no room and so can hide text.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)

# JSON allows these unescaped, but a terminal would obey them.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u202a-\u202e\u2028\u2029\u2066-\u2069]")

_CONTROL_PICTURES = 0x2400


def visible(text: str) -> str:
    """Spell out every character that a terminal would obey or hide."""
    return _INVISIBLE.sub(_spell_out, text)


def visible_in_place(text: str) -> str:
    """Replace every character that a terminal would obey or hide, without shifting positions."""
    return _INVISIBLE.sub("\ufffd", text)


def _spell_out(match: re.Match[str]) -> str:
    code = ord(match[0])
    if code < 0x20:
        return chr(_CONTROL_PICTURES + code)
    return f"<U+{code:04X}>"


def repair_surrogates(text: str) -> str:
    """Pair up surrogate halves, and replace those left over, which cannot be encoded."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def to_json(value: object, indent: int | None = None) -> str:
    """Write JSON that keeps every script readable and is safe to print. Dataclasses are objects."""
    text = write_json(value, ensure_ascii=False, indent=indent, default=vars)
    if text.isascii():
        return text
    return _UNSAFE_IN_JSON.sub(_escape, repair_surrogates(text))


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def estimate_tokens(text: str) -> int:
    """Count four bytes as a token, which is close for English and JSON and needs no tokenizer."""
    return (len(text.encode(errors="replace")) + 3) // 4
