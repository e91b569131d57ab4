"""Draws a unified diff with line numbers, and with its code highlighted."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from toolchat.ui.render.block import Block
from toolchat.ui.render.languages import language_of
from toolchat.ui.render.text_blocks import MAX_BLOCK_CHARS, VerbatimText, split_chunks
from toolchat.ui.theme import ADDED_BACKGROUND, BAD, GOOD, MUTED, REMOVED_BACKGROUND

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_FIRST_HUNK = re.compile(f"^{_HUNK.pattern}", re.MULTILINE)
_MAX_HEADER_CHARS = 1000

_MUTED = Style(color=MUTED)
_SIGN_STYLES = {"+": Style(color=GOOD, bold=True), "-": Style(color=BAD, bold=True)}
_BACKGROUNDS = {"+": Style(bgcolor=ADDED_BACKGROUND), "-": Style(bgcolor=REMOVED_BACKGROUND)}


class _Line(NamedTuple):
    text: str
    sign: str | None = None
    """This is `+`, `-` or a space, or None for a line that is no part of a file."""
    number: int | None = None
    """A removed line has its number in the old file, and any other in the new one."""
    ending: str = "\n"


def is_diff(text: str) -> bool:
    """Tell whether a text is a unified diff, by its start."""
    if not text.startswith(("diff ", "--- ", "@@ ", "Index: ")):
        return False
    return _FIRST_HUNK.search(text, 0, _MAX_HEADER_CHARS) is not None


def diff_blocks(unified_diff: str, path: str = "") -> list[Block]:
    """Draw every line, even of a malformed diff, but for a first header that the numbers repeat."""
    lines = list(_read_lines(unified_diff))
    if len(lines) > 1 and _HUNK.fullmatch(lines[0].text) and lines[1].number is not None:
        del lines[0]
    return _make_blocks(lines, path)


def whole_diff_blocks(unified_diff: str) -> list[Block]:
    """Draw the first header too, for an excerpt that counts the lines it leaves out."""
    return _make_blocks(list(_read_lines(unified_diff)), path="")


def first_changes(unified_diff: str, path: str, count: int) -> tuple[list[Block], int]:
    """Return the first added and removed lines, with no context, and the number of them all."""
    changes = [line for line in _read_lines(unified_diff) if line.sign in _SIGN_STYLES]
    return _make_blocks(changes[:count], path), len(changes)


def _make_blocks(lines: list[_Line], path: str) -> list[Block]:
    number_width = len(str(max((line.number or 0 for line in lines), default=0)))
    return [_DiffLines(group, path, number_width) for group in _group_lines(lines)]


def _read_lines(diff: str) -> Iterator[_Line]:
    old_number = new_number = 0
    # The counts tell a removed line that starts with `--` from the next file's header.
    old_left = new_left = 0
    for text in diff.removesuffix("\n").split("\n"):
        sign = text[:1]
        is_old = sign in (" ", "-") and old_left > 0
        is_new = sign in (" ", "+") and new_left > 0
        if not is_old and not is_new:
            yield _Line(text)
            hunk = _HUNK.match(text)
            if hunk is not None:
                old_number, old_left, new_number, new_left = map(int, hunk.groups(default="1"))
            continue

        yield _Line(text[1:], sign, new_number if is_new else old_number)
        if is_old:
            old_number += 1
            old_left -= 1
        if is_new:
            new_number += 1
            new_left -= 1


def _group_lines(lines: list[_Line]) -> Iterator[list[_Line]]:
    """Make groups that are small enough for a block. A very long line spans several."""
    group: list[_Line] = []
    chars = 0
    for line in lines:
        for part in _split_long_line(line):
            group.append(part)
            chars += len(part.text) + 1
            if chars >= MAX_BLOCK_CHARS or not part.ending:
                yield group
                group = []
                chars = 0
    if group:
        yield group


def _split_long_line(line: _Line) -> list[_Line]:
    if len(line.text) <= MAX_BLOCK_CHARS:
        return [line]
    parts = [_Line(text, line.sign, None, ending) for text, ending in split_chunks(line.text)]
    parts[0] = parts[0]._replace(number=line.number)
    return parts


class _DiffLines(VerbatimText):
    def __init__(self, lines: list[_Line], path: str, number_width: int) -> None:
        text = "\n".join(line.text for line in lines)
        blank_gutter = " " * (number_width + len(" + "))
        super().__init__(text, gutter=blank_gutter, ending=lines[-1].ending)
        self._lines = lines
        self._path = path
        self._number_width = number_width

    def draw_gutter(self, line_index: int) -> list[Segment]:
        line = self._lines[line_index]
        number = "" if line.number is None else str(line.number)
        sign = line.sign or " "
        return [
            Segment(number.rjust(self._number_width), _MUTED),
            Segment(f" {sign} ", _SIGN_STYLES.get(sign)),
        ]

    def style_lines(self, printable: str) -> list[list[Segment]]:
        texts = printable.split("\n")
        styled = [[Segment(text, _MUTED)] for text in texts]
        # Each side is lexed as the file that it is, or half a string would colour the other side.
        for side in ("-", "+"):
            indexes = [index for index, line in enumerate(self._lines) if line.sign in (" ", side)]
            code = self._highlight([texts[index] for index in indexes])
            for index, segments in zip(indexes, code, strict=True):
                background = _BACKGROUNDS.get(self._lines[index].sign or "")
                styled[index] = list(Segment.apply_style(segments, background))
        return styled

    def _highlight(self, texts: list[str]) -> list[list[Segment]]:
        # The first paint does not wait for the lexers.
        from toolchat.ui.render.highlight import highlight

        if not texts:
            return []
        return highlight("\n".join(texts), language_of(self._path))
