"""Pieces of text small enough to lay out within a frame. All foreign text is made visible here."""

import io
from collections.abc import Iterator
from itertools import accumulate

from rich.cells import chop_cells
from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from toolchat.text import visible
from toolchat.ui.theme import MUTED

PIECE_LINES, PIECE_CHARS = 50, 3000
CONSOLE = Console(file=io.StringIO(), color_system="truecolor", markup=False, emoji=False, highlight=False)
EMPTY_ROW = Strip([])
_GUTTER = Style(color=MUTED)


def line(*parts: str | tuple[str, str]) -> Text:
    """One row of text, from plain or (text, style) parts."""
    styled = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(
        *((visible(text).replace("\n", "␊").replace("\t", " "), style) for text, style in styled), end=""
    )


def strip_of(text: Text, width: int) -> Strip:
    if text.cell_len > width:
        text = text.copy()
        text.truncate(width, overflow="ellipsis")
    return Strip(list(text.render(CONSOLE)))


def spread(left: Text, right: Text, width: int) -> Text:
    """The right part keeps its place; the left one gives way."""
    left = left.copy()
    left.truncate(max(1, width - right.cell_len - 1), overflow="ellipsis", pad=True)
    return Text.assemble(left, " ", right, end="")


def rendered(renderable: RenderableType, width: int) -> list[Strip]:
    return [Strip(row) for row in CONSOLE.render_lines(renderable, CONSOLE.options.update_width(width), pad=False)]


class Block:
    _width = 0
    _rows: list[Strip]

    def draw(self, width: int) -> list[Strip]:
        return [EMPTY_ROW]

    def rows(self, width: int) -> list[Strip]:
        if width != self._width:
            self._rows, self._width = self.draw(width), width
        return self._rows

    def height(self, width: int) -> int:
        return len(self.rows(width))

    def copied(self, width: int) -> list[tuple[int, str]]:
        """For each row, the characters of decoration at its start, and what follows it in a copy."""
        return [(0, "\n")] * self.height(width)

    def changed(self) -> None:
        self._width = 0

    def clicked(self) -> None:
        pass


GAP = Block()


class Words(Block):
    """Wrapped at spaces, hanging under a mark."""

    def __init__(self, text: str, style: str = "", mark: tuple[str, str] = ("", "")) -> None:
        self._text, self._style, self._mark = text, style, mark

    def draw(self, width: int) -> list[Strip]:
        indent = len(self._mark[0])
        wrapped = Text(visible(self._text), self._style).wrap(
            CONSOLE, max(1, width - indent), overflow="fold", tab_size=4
        )
        return [
            strip_of(Text.assemble(" " * indent if n else self._mark, row), width + 1) for n, row in enumerate(wrapped)
        ]


class Verbatim(Block):
    """Every character, wrapped at the edge, and highlighted if it has a language."""

    def __init__(self, text: str, language: str = "", gutter: str = "", ending: str = "\n") -> None:
        self.text, self._language, self._gutter, self._ending = text, language, gutter, ending

    def _shown(self) -> str:
        return visible(self.text).expandtabs(4)

    def _breaks(self, width: int) -> Iterator[list[int]]:
        room = max(2, width - len(self._gutter))
        for text in self._shown().split("\n"):
            if text.isascii():
                yield list(range(room, len(text), room))
            else:
                yield list(accumulate(map(len, chop_cells(text, room))))[:-1]

    def height(self, width: int) -> int:
        return len(self._rows) if width == self._width else sum(len(each) + 1 for each in self._breaks(width))

    def draw(self, width: int) -> list[Strip]:
        from toolchat.ui.lines.highlight import highlighted

        gutter, rows = [Segment(self._gutter, _GUTTER)] if self._gutter else [], []
        for segments, breaks in zip(highlighted(self._shown(), self._language), self._breaks(width), strict=True):
            rows += [Strip([*gutter, *part]) for part in _divided(segments, breaks)]
        return rows

    def copied(self, width: int) -> list[tuple[int, str]]:
        endings = [ending for breaks in self._breaks(width) for ending in [*[""] * len(breaks), "\n"]]
        return [(len(self._gutter), ending) for ending in [*endings[:-1], self._ending]]


def _divided(segments: list[Segment], breaks: list[int]) -> list[list[Segment]]:
    """At character offsets: Rich divides at cells, which cannot tell a mark from the letter under it."""
    parts: list[list[Segment]] = [[]]
    position = 0
    for text, style, _ in segments:
        while len(parts) <= len(breaks) and (room := breaks[len(parts) - 1] - position) < len(text):
            parts[-1].append(Segment(text[:room], style))
            parts.append([])
            text, position = text[room:], position + room
        parts[-1].append(Segment(text, style))
        position += len(text)
    return parts


def pieces(text: str) -> Iterator[tuple[str, str]]:
    """Each with what stood between it and the next: a line break, or nothing inside a very long line."""
    start = 0
    while len(text) - start > PIECE_CHARS:
        end = text.rfind("\n", start, start + PIECE_CHARS)
        yield (text[start:end], "\n") if end >= 0 else (text[start : start + PIECE_CHARS], "")
        start = end + 1 if end >= 0 else start + PIECE_CHARS
    yield text[start:], "\n"


def verbatim(text: str, language: str = "", gutter: str = "") -> list[Block]:
    return [Verbatim(piece, language, gutter, ending) for piece, ending in pieces(text)]


def words(text: str, style: str = "", mark: tuple[str, str] = ("", "")) -> list[Block]:
    blank = (" " * len(mark[0]), "")
    return [Words(piece, style, blank if n else mark) for n, (piece, _) in enumerate(pieces(text))]


def section(title: str, text: str, language: str = "") -> list[Block]:
    """Nothing, if there is no text."""
    return [Words(title, "bold"), *verbatim(text, language, "  "), GAP] if text else []
