"""Cuts streaming Markdown into pieces that render alone, so that only the last is drawn again."""

import re
from typing import NamedTuple

from toolchat.ui.render.text_blocks import MAX_BLOCK_CHARS

MAX_PIECE_LINES = 50

# A line of marks that is indented this much deeper than its fence is code, and closes nothing.
_CODE_INDENT = 4

_OPENING_FENCE = re.compile(
    r"(?P<indent> *)(?P<marks>`{3,}(?=[^`]*$)|~{3,}) *(?P<language>[\w+#.-]*)"
)
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ |:-]+")


class Piece(NamedTuple):
    """Some prose, or some of the code inside one fence."""

    text: str
    language: str | None
    """The language is None for prose, and empty for a fence that names none."""
    is_continuation: bool
    """It is the rest of the previous piece, so no gap comes before it."""


class _Fence(NamedTuple):
    indent: str
    marks: str
    language: str

    def is_closed_by(self, line: str) -> bool:
        marks = line.strip()
        if not marks.startswith(self.marks):
            return False
        if marks.strip(self.marks[0]):
            return False
        indent = len(line) - len(line.lstrip())
        return indent < len(self.indent) + _CODE_INDENT


class MarkdownSplitter:
    """Takes text as it arrives, and closes each piece as soon as it can no longer change."""

    def __init__(self) -> None:
        self._closed_pieces: list[Piece] = []
        self._unfinished_line = ""
        # The rest describe the piece that is still open.
        self._lines: list[str] = []
        self._char_count = 0
        self._fence: _Fence | None = None
        self._is_continuation = False
        self._table_head: list[str] = []

    def feed(self, text: str) -> list[Piece]:
        """Take more text, and return the pieces that it has closed."""
        *lines, unfinished_line = (self._unfinished_line + text).split("\n")
        for line in lines:
            rest = self._close_long_start(line.removesuffix("\r"))
            self._add_line(rest)
        self._unfinished_line = self._close_long_start(unfinished_line)

        pieces = self._closed_pieces
        self._closed_pieces = []
        return pieces

    def open_piece(self) -> Piece | None:
        """Return the last piece as it stands, if it has anything to show."""
        if self._may_be_in_fence_line():
            return self._make_piece(self._lines)
        return self._make_piece([*self._lines, self._unindent(self._unfinished_line)])

    def _may_be_in_fence_line(self) -> bool:
        """Tell whether the unfinished line may be a fence, whose marks must not flash up."""
        if not self._unfinished_line.strip(" `~\r"):
            return True
        return self._fence is None and _OPENING_FENCE.match(self._unfinished_line) is not None

    def _close_long_start(self, line: str) -> str:
        """Close pieces off the start of a line that is too long for one, and return the rest."""
        start = 0
        while len(line) - start > MAX_BLOCK_CHARS:
            end = start + MAX_BLOCK_CHARS
            last_space = line.rfind(" ", start + 1, end)
            if last_space != -1:
                end = last_space + 1
            self._add_line(line[start:end])
            self._close_piece(is_continued=True)
            start = end
        return line[start:]

    def _add_line(self, line: str) -> None:
        if self._fence is None:
            opening = _OPENING_FENCE.match(line)
            if opening is not None:
                self._close_piece(is_continued=False)
                self._fence = _Fence(opening["indent"], opening["marks"], opening["language"])
                return
            if self._starts_paragraph(line):
                self._close_piece(is_continued=False)
        elif self._fence.is_closed_by(line):
            self._close_piece(is_continued=False)
            self._fence = None
            return

        if len(self._lines) >= MAX_PIECE_LINES or self._char_count > MAX_BLOCK_CHARS:
            is_continued = self._fence is not None or not self._ends_in_blank_line()
            self._close_piece(is_continued=is_continued)
        self._lines.append(self._unindent(line))
        self._char_count += len(line)

    def _starts_paragraph(self, line: str) -> bool:
        # Indented text stays with its list.
        return bool(line[:1].strip()) and self._ends_in_blank_line()

    def _ends_in_blank_line(self) -> bool:
        return bool(self._lines) and not self._lines[-1].strip()

    def _unindent(self, line: str) -> str:
        if self._fence is None:
            return line
        return line.removeprefix(self._fence.indent)

    def _close_piece(self, *, is_continued: bool) -> None:
        piece = self._make_piece(self._lines)
        if piece is not None:
            self._closed_pieces.append(piece)

        if not is_continued:
            self._table_head = []
        elif self._fence is None and not self._table_head:
            # The rest of a table needs its head to be a table.
            self._table_head = _find_table_head(self._lines)

        self._lines = []
        self._char_count = 0
        self._is_continuation = is_continued

    def _make_piece(self, lines: list[str]) -> Piece | None:
        if not lines:
            return None
        if self._fence is not None:
            return Piece("\n".join(lines), self._fence.language, self._is_continuation)
        if not any(map(str.strip, lines)):
            return None
        return Piece("\n".join([*self._table_head, *lines]), None, self._is_continuation)


def _find_table_head(lines: list[str]) -> list[str]:
    """Return the first table's row of titles and the rule under it, if there is a table."""
    for index in range(1, len(lines)):
        if _TABLE_RULE.fullmatch(lines[index]):
            return [lines[index - 1], lines[index]]
    return []
