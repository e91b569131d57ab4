"""Cuts streaming Markdown into pieces that render alone, so that only the last is drawn again.

A piece is a paragraph, a fence or a table, or a part of a long one. The lists and quotes around it
become its margin.
"""

import copy
import re
from typing import Literal, NamedTuple

from toolchat.ui.render.containers import (
    CODE_INDENT,
    Container,
    Inside,
    continue_containers,
    measure_indent,
    open_containers,
    remove_indent,
)
from toolchat.ui.render.text_blocks import MAX_BLOCK_CHARS, find_cut

MAX_PIECE_LINES = 50

Kind = Literal["prose", "code", "table"]

_OPENING_FENCE = re.compile(r"[ \t]*(?P<marks>`{3,}(?=[^`]*$)|~{3,}) *(?P<language>[\w+#.-]*)")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ \t|:-]+")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


class Piece(NamedTuple):
    kind: Kind
    lines: list[str]
    """A table's first piece begins with the titles and the rule under them."""
    language: str = ""
    part: int = 0
    """This counts the earlier pieces of the same paragraph, fence or table."""
    ending: str = "\n"
    """This is empty if the piece ends inside a very long line."""
    first_margin: str = ""
    margin: str = ""
    gap_margin: str | None = None
    """If a blank row comes before the piece, this is that row's margin."""


class _Fence(NamedTuple):
    indent: int
    marks: str
    language: str
    code_indent: int
    """This is removed from each line. It is less than the fence's if a line has been."""

    def is_closed_by(self, line: str) -> bool:
        marks = line.strip()
        if not marks.startswith(self.marks) or marks.strip(self.marks[0]):
            return False
        return measure_indent(line) < self.indent + CODE_INDENT


def split_cells(line: str) -> list[str]:
    cells = _CELL_BORDER.split(line.strip(" \t").removeprefix("|"))
    if len(cells) > 1 and not cells[-1]:
        cells.pop()
    return [cell.strip(" \t").replace("\\|", "|") for cell in cells]


class MarkdownSplitter:
    """Takes text as it arrives, and closes each piece as soon as it can no longer change."""

    def __init__(self) -> None:
        self._closed_pieces: list[Piece] = []
        self._unfinished_line = ""
        self._is_mid_line = False
        self._containers: tuple[Container, ...] = ()
        # The containers up to this depth have had their markers drawn.
        self._marked_depth = 0
        self._needs_gap = True
        # The rest describe the piece that is still open.
        self._kind: Kind = "prose"
        self._lines: list[str] = []
        self._char_count = 0
        self._part = 0
        self._fence: _Fence | None = None

    def feed(self, text: str) -> list[Piece]:
        """Take more text, and return the pieces that it has closed."""
        *lines, unfinished_line = (self._unfinished_line + text).split("\n")
        for line in lines:
            self._add_line(self._close_long_start(line).removesuffix("\r"))
        self._unfinished_line = self._close_long_start(unfinished_line)
        return self._take_pieces()

    def finish(self, *, is_preview: bool = False) -> list[Piece]:
        """Return the pieces that the end of the text closes."""
        # Marks that may yet become a fence or bold text must not flash up.
        may_be_markup = is_preview and not self._unfinished_line.strip(" \t>`~*\r")
        if self._unfinished_line and not may_be_markup:
            self._add_line(self._unfinished_line.removesuffix("\r"))
        self._close_piece()
        return self._take_pieces()

    def open_pieces(self) -> list[Piece]:
        """Return the last pieces as they stand, which more text may still change."""
        return copy.copy(self).finish(is_preview=True)

    def __copy__(self) -> "MarkdownSplitter":
        other = MarkdownSplitter()
        vars(other).update(vars(self), _closed_pieces=[], _lines=list(self._lines))
        return other

    def _take_pieces(self) -> list[Piece]:
        pieces = self._closed_pieces
        self._closed_pieces = []
        return pieces

    def _close_long_start(self, line: str) -> str:
        """Close pieces off the start of a line that is too long for one, and return the rest."""
        start = 0
        while len(line) - start > MAX_BLOCK_CHARS:
            end = find_cut(line, start)
            if self._kind == "table":
                self._end_run()
            self._add_line(line[start:end])
            self._close_piece(ending="")
            self._is_mid_line = True
            start = end
        return line[start:]

    def _add_line(self, line: str) -> None:
        if self._is_mid_line:
            self._is_mid_line = False
            self._append(line if self._fence is None else " " * self._fence.code_indent + line)
        elif self._fence is None or not self._add_to_fence(self._fence, line):
            self._add_outside_fence(line)

    def _add_to_fence(self, fence: _Fence, line: str) -> bool:
        """Return False if the line has left the fence's quote, which ends the fence too."""
        quotes = self._up_to_last_quote()
        containers, code = continue_containers(quotes, line)
        if len(containers) < len(quotes):
            self._end_run()
            return False
        if fence.is_closed_by(code):
            self._end_run()
            return True

        self._append(code)
        if code.strip() and measure_indent(code) < fence.code_indent:
            self._fence = fence._replace(code_indent=measure_indent(code))
        return True

    def _add_outside_fence(self, line: str) -> None:
        rest = self._enter_containers(line)
        opening = _OPENING_FENCE.match(rest)
        if not rest.strip():
            self._end_run()
            if self._marked_depth < len(self._containers):
                # An item with no text still shows its marker.
                self._append("")
                self._end_run()
            else:
                self._needs_gap = True
        elif opening is not None:
            self._open_fence(line, opening)
        elif self._starts_table(rest):
            titles = self._lines.pop()
            self._start_run("table")
            self._append(titles)
            self._append(rest)
        else:
            if self._kind == "table" and "|" not in rest:
                self._end_run()
            self._append(rest)

    def _enter_containers(self, line: str) -> str:
        """Move to a line's containers, and return what it has inside them."""
        kept, rest = continue_containers(self._containers, line)
        is_in_list = any(not container.is_quote for container in self._containers)
        opened = Inside((), rest)
        if not self._starts_table(rest):
            opened = open_containers(rest, len(kept), is_in_list=is_in_list)
        if opened.containers or len(kept) < len(self._containers):
            self._end_run()
            # A list or a quote stands apart from the text around it.
            if not kept and not (self._containers and opened.containers):
                self._needs_gap = True
            self._containers = kept + opened.containers
            self._marked_depth = min(self._marked_depth, len(kept))
        return opened.rest

    def _open_fence(self, line: str, opening: re.Match[str]) -> None:
        # The language may be followed by a file's name, or by code that belongs in the next line.
        if opening.string[opening.end() :].strip():
            self._end_run()
            self._append(opening.string[opening.end("marks") :].strip())
        self._start_run("code")
        # Models indent code in a list as they like, so it is measured from the fence's marks.
        quoted = continue_containers(self._up_to_last_quote(), line).rest
        indent = len(quoted[: quoted.index(opening["marks"])].expandtabs(CODE_INDENT))
        self._fence = _Fence(indent, opening["marks"], opening["language"], indent)

    def _up_to_last_quote(self) -> tuple[Container, ...]:
        depths = [depth for depth, each in enumerate(self._containers, 1) if each.is_quote]
        return self._containers[: max(depths, default=0)]

    def _starts_table(self, line: str) -> bool:
        if self._kind != "prose" or not self._lines or not _TABLE_RULE.fullmatch(line):
            return False
        titles = self._lines[-1]
        return "|" in titles and len(split_cells(titles)) == len(split_cells(line))

    def _append(self, line: str) -> None:
        is_full = len(self._lines) >= MAX_PIECE_LINES or self._char_count > MAX_BLOCK_CHARS
        is_table_rule = self._kind == "table" and self._part == 0 and len(self._lines) == 1
        if is_full and not is_table_rule:
            self._close_piece()
        self._lines.append(line)
        self._char_count += len(line)

    def _start_run(self, kind: Kind) -> None:
        self._end_run()
        self._kind = kind
        if not self._containers:
            self._needs_gap = True

    def _end_run(self) -> None:
        """End a paragraph, fence or table."""
        self._close_piece()
        if self._kind != "prose" and not self._containers:
            self._needs_gap = True
        self._kind = "prose"
        self._fence = None
        self._part = 0

    def _close_piece(self, ending: str = "\n") -> None:
        lines = self._lines
        self._lines = []
        self._char_count = 0
        if not lines:
            return

        language = ""
        if self._fence is not None:
            language = self._fence.language
            lines = [remove_indent(line, self._fence.code_indent) for line in lines]
        outer = "".join(each.margin for each in self._containers[: self._marked_depth])
        new = self._containers[self._marked_depth :]
        piece = Piece(
            self._kind,
            lines,
            language,
            self._part,
            ending,
            first_margin=outer + "".join(each.marker for each in new),
            margin=outer + "".join(each.margin for each in new),
            gap_margin=outer.rstrip() if self._needs_gap else None,
        )
        self._closed_pieces.append(piece)
        self._marked_depth = len(self._containers)
        self._needs_gap = False
        self._part += 1
