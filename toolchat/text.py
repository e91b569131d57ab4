"""Foreign text made safe to show, store and send."""

import json
import re

_SURROGATE = re.compile("[\ud800-\udfff]")
# Controls other than tab and newline, bidi marks, and characters that take no room and so can hide text.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)
_RAW_IN_JSON = re.compile("[\x7f-\x9f\u202a-\u202e\u2028\u2029\u2066-\u2069]")


def visible(text: str) -> str:
    """Spell out whatever a terminal would obey or hide."""
    return _UNSEEN.sub(_spelled, text)


def visible_in_place(text: str) -> str:
    """The same, one character for one, where positions must not shift."""
    return _UNSEEN.sub("\ufffd", text)


def _spelled(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else f"<U+{code:04X}>"


def whole_characters(text: str) -> str:
    """Pair up surrogate halves, and replace the ones left over: they cannot be encoded."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def to_json(value: object, indent: int | None = None) -> str:
    """JSON that keeps every script readable, and is safe to print."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, default=vars)
    return text if text.isascii() else _RAW_IN_JSON.sub(_escaped, whole_characters(text))


def _escaped(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def one_line(text: str, limit: int) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"


def head_and_tail(text: str, limit: int, advice: str = "") -> str:
    """At most `limit` characters, with a note in place of the middle."""
    if len(text) <= limit:
        return text

    def note(cut: int) -> str:
        return f"\n[{cut:,} of {len(text):,} characters cut{advice}]\n"

    kept = limit - len(note(len(text)))
    if kept < 2:
        return head_and_tail(text, limit) if advice else text[: limit - 1] + "…"
    tail = kept // 3
    return text[: kept - tail] + note(len(text) - kept) + text[len(text) - tail :]


def estimate_tokens(text: str) -> int:
    """Four bytes a token: close for English and JSON, and no tokenizer has to be downloaded."""
    return (len(text.encode(errors="replace")) + 3) // 4


def short_count(count: int) -> str:
    if count < 1000:
        return str(count)
    scaled, unit = (count / 1000, "k") if count < 999_950 else (count / 1_000_000, "M")
    return f"{scaled:.1f}".removesuffix(".0") + unit


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def money(dollars: float) -> str:
    return f"${dollars:.4f}" if dollars < 1 else f"${dollars:.2f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
