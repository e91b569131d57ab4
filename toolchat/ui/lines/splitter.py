"""Cuts streaming Markdown into pieces that render alone, so that only the last is ever drawn again."""

import re
from typing import NamedTuple

from toolchat.ui.lines.blocks import PIECE_CHARS, PIECE_LINES

_OPENING_FENCE = re.compile(r"( *)(`{3,}(?=[^`]*$)|~{3,}) *([\w+#.-]*)")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ |:-]+")


class Piece(NamedTuple):
    text: str
    language: str | None = None
    """None for prose."""
    continues: bool = False
    """It is the rest of the previous piece, so no gap comes before it."""


class Splitter:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._size = 0
        self._partial = ""
        self._fence: re.Match[str] | None = None
        self._continues = False
        self._table_head: list[str] = []
        self._closed: list[Piece] = []

    def feed(self, text: str) -> list[Piece]:
        """The pieces that can no longer change."""
        *whole, partial = (self._partial + text).split("\n")
        for each in whole:
            self._add(self._shed_long_start(each.removesuffix("\r")))
        self._partial = self._shed_long_start(partial)
        closed, self._closed = self._closed, []
        return closed

    def open_piece(self) -> Piece | None:
        half_a_fence = not self._partial.strip(" `~\r") or (not self._fence and _OPENING_FENCE.match(self._partial))
        return self._piece(self._lines if half_a_fence else [*self._lines, self._unindented(self._partial)])

    def _piece(self, lines: list[str]) -> Piece | None:
        if not lines or not (self._fence or any(map(str.strip, lines))):
            return None
        if self._fence:
            return Piece("\n".join(lines), self._fence[3], self._continues)
        return Piece("\n".join([*self._table_head, *lines]), None, self._continues)

    def _close(self, *, continues: bool) -> None:
        if piece := self._piece(self._lines):
            self._closed.append(piece)
        if not continues:
            self._table_head = []
        elif not self._fence and not self._table_head:  # The rest of a table needs its head to be a table.
            rule = next((n for n, each in enumerate(self._lines) if n and _TABLE_RULE.fullmatch(each)), 0)
            self._table_head = self._lines[rule - 1 : rule + 1] if rule else []
        self._lines, self._size, self._continues = [], 0, continues

    def _shed_long_start(self, text: str) -> str:
        start = 0
        while len(text) - start > PIECE_CHARS:
            end = text.rfind(" ", start + 1, start + PIECE_CHARS) + 1 or start + PIECE_CHARS
            self._add(text[start:end])
            self._close(continues=True)
            start = end
        return text[start:]

    def _unindented(self, text: str) -> str:
        return text.removeprefix(self._fence[1]) if self._fence else text

    def _add(self, text: str) -> None:
        if self._fence:
            marks = text.strip()
            shallow = len(text) - len(text.lstrip()) < len(self._fence[1]) + 4
            if shallow and marks.startswith(self._fence[2]) and not marks.strip(marks[0]):
                self._close(continues=False)
                self._fence = None
                return
        elif fence := _OPENING_FENCE.match(text):
            self._close(continues=False)
            self._fence = fence
            return
        elif self._lines and not self._lines[-1].strip() and text[:1].strip():  # Indented text stays with its list.
            self._close(continues=False)
        if len(self._lines) >= PIECE_LINES or self._size > PIECE_CHARS:
            self._close(continues=bool(self._fence or self._lines[-1].strip()))
        self._lines.append(self._unindented(text))
        self._size += len(text)
