"""Finds where a line goes on in a new row. Rich's wrapping does not say what it dropped."""

import re

from rich.cells import cell_len, chop_cells
from rich.segment import Segment

# The start and end of a row's part of a line, in characters.
Span = tuple[int, int]

# One character can be two cells wide.
MIN_ROOM = 2

# Chinese and Japanese have no spaces, and may break between any two letters.
_IDEOGRAPH = "\u3041-\u3096\u30a1-\u30fa\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_OPENING = "(\\[（「『【《〈“"
_CLOSING = "、。，．！？：；）」』】》〉"
_BETWEEN_IDEOGRAPHS = (
    f"(?<![{_OPENING} ])(?=[{_IDEOGRAPH}])|(?<=[{_IDEOGRAPH}{_CLOSING}])(?=[0-9A-Za-z{_OPENING}])"
)
_SPACES = re.compile(" *")


def wrap_words(line: str, room: int) -> list[Span]:
    """Wrap prose. The spaces at a break are in neither row."""
    room = max(MIN_ROOM, room)
    spans = []
    start = 0
    while (limit := _fit(line, start, room)) < len(line):
        next_start = _skip_spaces(line, limit)
        if next_start == limit:
            next_start = _find_break(line, start, limit)
        end = start + len(line[start:next_start].rstrip(" "))
        spans.append((start, end))
        if next_start == len(line):
            return spans
        start = next_start
    return [*spans, (start, len(line))]


def wrap_code(line: str, first_room: int, room: int) -> list[Span]:
    """Wrap after a space where there is one. Every character is in a row."""
    spans = []
    start = 0
    limit = _fit(line, start, max(MIN_ROOM, first_room))
    while limit < len(line):
        end = _find_break(line, start, limit)
        spans.append((start, end))
        start = end
        limit = _fit(line, start, max(MIN_ROOM, room))
    return [*spans, (start, len(line))]


def longest_word(text: str) -> int:
    """Return the least room, in cells, in which no word of a text is broken."""
    if text.isascii():
        return max(map(len, text.split()), default=0)
    words = re.sub(_BETWEEN_IDEOGRAPHS, " ", text).split(" ")
    return max(map(cell_len, words))


def cut_segments(segments: list[Segment], spans: list[Span]) -> list[list[Segment]]:
    """Return each span's part of a line.

    Rich divides at cells, which cannot tell a combining mark from the letter under it.
    """
    rows = []
    index = 0
    segment_start = 0
    for start, end in spans:
        row = []
        while index < len(segments) and segment_start < end:
            text, style, _control = segments[index]
            part = text[max(0, start - segment_start) : end - segment_start]
            if part:
                row.append(Segment(part, style))
            if segment_start + len(text) > end:
                break
            segment_start += len(text)
            index += 1
        rows.append(row)
    return rows


def _fit(line: str, start: int, room: int) -> int:
    """Return the offset at which a row is full."""
    if line.isascii():
        return start + room
    # Twice as many characters as cells leave room for a combining mark on every letter.
    candidate = line[start : start + 2 * room + 1]
    if cell_len(candidate) <= room:
        return start + len(candidate)
    return start + len(next(filter(None, chop_cells(candidate, room))))


def _skip_spaces(line: str, start: int) -> int:
    spaces = _SPACES.match(line, start)
    assert spaces is not None
    return spaces.end()


def _find_break(line: str, start: int, limit: int) -> int:
    """Return the start of the last word that begins in a full row, but for its first word."""
    first_word = _skip_spaces(line, start)
    offset = line.rfind(" ", first_word, limit) + 1
    if not line.isascii():
        # The pattern is slow to compile, so that waits for the first text that needs it.
        breaks = re.compile(_BETWEEN_IDEOGRAPHS).finditer(line, first_word + 1, limit + 1)
        offset = max([offset, *(match.start() for match in breaks if match.start() <= limit)])
    if offset > first_word:
        return offset
    # A word that is longer than the row is often a path or an address.
    return line.rfind("/", (start + limit) // 2, limit) + 1 or limit
