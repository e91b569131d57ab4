"""Compares a call's saved result with today's."""

import ast
import difflib
import hashlib
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress

from toolchat.core import events as ev
from toolchat.sdk.exact_json import read_json, write_json
from toolchat.util.masking import MASK, MIN_KEY_CHARS

MAX_DIFF_LINES = 60
MAX_LINE_CHARS = 300

_IGNORED = "…"
_ERROR_START = "[error] "
_CONTEXT_LINES = 2
_CONTEXT_CHARS = 60
# The time that difflib takes can grow with the cube of this.
_MAX_DIFFED_LINES = 400
_MAX_MASKED_LINES = 100
_ANY_KEY = rf"""(?:{re.escape(MASK)}|[^\s"']{{{MIN_KEY_CHARS},}}?)"""


def write_result(ended: ev.CallEnded, text: str) -> str:
    """Add a line for each picture or file, so that a change of its bytes shows."""
    lines = [text]
    for media in ended.media:
        digest = hashlib.sha256(media.base64.encode(errors="replace")).hexdigest()[:12]
        lines.append(f"[{media.media_type}, digest {digest}]")
    return "\n".join(lines)


def find_difference(
    saved: str, today: str, ignored: Sequence[re.Pattern[str]], *, is_programs: bool = False
) -> str | None:
    """Return a diff, or None if the two are the same but for what is ignored. This blocks.

    Another program has written its tool's value in its own way, so only the value is compared.
    """
    if is_programs:
        saved = saved.removeprefix(_ERROR_START)
        today = today.removeprefix(_ERROR_START)
    # A pattern may be written for the result as it came, or as the diff lays it out.
    forms = [(saved, today)]
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        forms.append((_lay_out(saved, is_programs), _lay_out(today, is_programs)))
    if is_programs and saved.startswith('"'):
        with suppress(ValueError):
            forms.append((read_json(saved), today))

    for before, after in forms:
        masked = _mask_alike(before, after)
        if _blank(before, ignored, "") == _blank(masked, ignored, ""):
            return None
    return _write_diff(_blank(before, ignored, _IGNORED), _blank(masked, ignored, _IGNORED))


def _lay_out(text: str, is_programs: bool) -> str:
    """Give each value of JSON a line of its own, or raise if the text is none."""
    try:
        value = read_json(text)
    except ValueError:
        if not is_programs:
            raise
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text)  # Many programs send `str(value)`.
    return write_json(value, indent=1, ensure_ascii=False, sort_keys=True)


def _blank(text: str, ignored: Sequence[re.Pattern[str]], filler: str) -> str:
    for pattern in ignored:
        text = pattern.sub(lambda match: filler if match[0] else "", text)
    return text


def _mask_alike(saved: str, today: str) -> str:
    """Mask a word that stands where a key stood, since this run may not know that key."""
    if MASK not in saved:
        return today
    saved_lines = dict.fromkeys(saved.split("\n"))
    masked_lines = [line for line in saved_lines if MASK in line][:_MAX_MASKED_LINES]
    patterns = {line: _match_any_key(line) for line in masked_lines}

    def mask(line: str) -> str:
        if line in saved_lines:
            return line
        return next((masked for masked, each in patterns.items() if each.fullmatch(line)), line)

    return "\n".join(map(mask, today.split("\n")))


def _match_any_key(line: str) -> re.Pattern[str]:
    first, *middle, last = map(re.escape, line.split(MASK))
    # Atomic groups never backtrack, which keeps the time linear however many keys a line has.
    inner = "".join(f"(?>{_ANY_KEY}{part})" for part in middle)
    return re.compile(first + inner + _ANY_KEY + last)


def _write_diff(saved: str, today: str) -> str:
    before = saved.split("\n")
    after = today.split("\n")
    head = _count_common(before, after)
    tail = _count_common(before[head:][::-1], after[head:][::-1])
    start = max(0, head - _CONTEXT_LINES)
    left_out = max(0, tail - _CONTEXT_LINES)
    before = before[start : len(before) - left_out]
    after = after[start : len(after) - left_out]

    lines = []
    matcher = difflib.SequenceMatcher(None, before[:_MAX_DIFFED_LINES], after[:_MAX_DIFFED_LINES])
    for group in matcher.get_grouped_opcodes(_CONTEXT_LINES):
        lines.append(f"@@ line {start + group[0][1] + 1:,} @@")
        for tag, old_start, old_end, new_start, new_end in group:
            old = before[old_start:old_end]
            if tag == "equal":
                lines += [f" {_excerpt(line, 0)}" for line in old]
            else:
                lines += _write_change(old, after[new_start:new_end])
    if len(lines) > MAX_DIFF_LINES or max(len(before), len(after)) > _MAX_DIFFED_LINES:
        lines = [*lines[:MAX_DIFF_LINES], "[the diff goes on]"]
    return "\n".join(lines)


def _write_change(old: list[str], new: list[str]) -> list[str]:
    """Show a long line from just before where it changes, and both sides of a long change."""
    starts = dict(enumerate(map(_count_common, old, new)))
    lines = []
    for sign, side in (("-", old), ("+", new)):
        shown = side[: MAX_DIFF_LINES // 3]
        lines += [sign + _excerpt(line, starts.get(index, 0)) for index, line in enumerate(shown)]
        if len(side) > len(shown):
            lines.append(f"{sign}[more lines]")
    return lines


def _count_common(first: Sequence[str], second: Sequence[str]) -> int:
    """Count the lines, or characters, that both start with."""
    pairs = enumerate(zip(first, second, strict=False))
    shorter = min(len(first), len(second))
    return next((index for index, (one, other) in pairs if one != other), shorter)


def _excerpt(line: str, changes_at: int) -> str:
    if len(line) > MAX_LINE_CHARS and changes_at > _CONTEXT_CHARS:
        line = "[…]" + line[changes_at - _CONTEXT_CHARS :]
    if len(line) > MAX_LINE_CHARS:
        line = line[:MAX_LINE_CHARS] + "[…]"
    return line
