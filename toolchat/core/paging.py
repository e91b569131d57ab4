"""Cuts a result so that the note in its place asks for exactly the characters that are missing."""

import re

from toolchat.core.names import RESULT_READ

# No result is cut to less than this, or the note would not fit.
MIN_PAGE_CHARS = 200

# A line of up to this length is not split, since it may be a tool's advice on where to go on.
_SHORT_LINE_CHARS = 120

_READ_THEM = "; read them with"
_READ_THEM_LATER = ", as this turn has reached its limit. If you may go on, read them with"


def paging_call(call_number: int, offset: int, end: int | None) -> str:
    """Write the call that reads a result from `offset` up to `end`, or to its own end."""
    arguments = f"call={call_number}, offset={offset}"
    if end is not None:
        arguments += f", end={end}"
    return f"{RESULT_READ}({arguments})"


def has_paging_call(text: str) -> bool:
    return f"{RESULT_READ}(call=" in text


def remove_paging_advice(shown: str, call_number: int | None = None) -> str:
    """Keep the notes on what a result lacks, but not their advice on how to read that.

    With a number, the notes of other calls are a part of the result, and stay whole.
    """
    call = r"\d+" if call_number is None else call_number
    advice = (
        r"(; |, so |\. If you may go on, )read (it|them) with "
        rf"{RESULT_READ}\(call={call}, offset=\d+(, end=\d+)?\)"
    )
    return re.sub(advice, "", shown)


def cut_result(
    text: str,
    max_chars: int,
    call_number: int,
    *,
    keep_tail: bool = True,
    at_limit: bool = False,
) -> str:
    """Cut the middle or the end out of a call's result. `at_limit` blames the turn's limit."""
    if len(text) <= max_chars:
        return text
    advice = _READ_THEM_LATER if at_limit else _READ_THEM

    def write_note(cut_chars: int, offset: int, end: int) -> str:
        call = paging_call(call_number, offset, end)
        return f"\n[{cut_chars:,} of {len(text):,} characters cut{advice} {call}]"

    longest_note = write_note(len(text), len(text), len(text))
    kept_chars = max_chars - len(longest_note) - len("\n")
    tail_chars = kept_chars // 3 if keep_tail else 0
    head_end = find_page_end(text, 0, kept_chars - tail_chars)
    _, tail_start = _find_short_line(text, len(text) - tail_chars)

    # The note always has its end, since a line about the user's edit may follow the result.
    note = write_note(tail_start - head_end, head_end, tail_start)
    if tail_start == len(text):
        return text[:head_end] + note
    return f"{text[:head_end]}{note}\n{text[tail_start:]}"


def find_page_end(text: str, start: int, max_chars: int) -> int:
    """Return where a page that begins at `start` ends. It is never empty."""
    end = start + max_chars
    if end >= len(text):
        return len(text)
    line_start, _ = _find_short_line(text, end)
    return line_start if line_start > start else end


def _find_short_line(text: str, position: int) -> tuple[int, int]:
    """Return the bounds of the short line that a cut would split, or else the position twice."""
    start = text.rfind("\n", max(0, position - _SHORT_LINE_CHARS), position) + 1
    line_break = text.find("\n", position, position + _SHORT_LINE_CHARS)
    end = len(text) if line_break == -1 else line_break + 1
    if start == position or end - start > _SHORT_LINE_CHARS:
        return position, position
    return start, end
