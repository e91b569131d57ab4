"""Blocks of plain text: wrapped at spaces, or verbatim."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from rich.cells import chop_cells
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from toolchat.ui.render.block import GAP, Block, CopyRule
from toolchat.ui.render.line import CONSOLE, TAB_SIZE, Styled, to_strip
from toolchat.ui.theme import MUTED
from toolchat.util.text import visible

# Longer text is split into several blocks, so that a frame never has to lay out all of it.
MAX_BLOCK_CHARS = 3000

CODE_GUTTER = "│ "

_NO_PREFIX: Styled = ("", "")
_GUTTER_STYLE = Style(color=MUTED)


class WrappedText(Block):
    """Text that is wrapped at spaces. The rows after the first are indented past the prefix."""

    def __init__(self, text: str, style: str = "", prefix: Styled = _NO_PREFIX) -> None:
        """The prefix is drawn as it is, so it must hold no control character."""
        self._text = text
        self._style = style
        self._prefix = prefix

    def draw(self, width: int) -> list[Strip]:
        indent = _blank_out(self._prefix)
        room = max(1, width - len(indent))
        text = Text(visible(self._text), self._style)

        rows = []
        start: str | Styled = self._prefix
        for line in text.wrap(CONSOLE, room, overflow="fold", tab_size=TAB_SIZE):
            # A wrapped line may keep a space past its end, which is no cause for an ellipsis.
            rows.append(to_strip(Text.assemble(start, line), width + 1))
            start = indent
        return rows


def _blank_out(prefix: Styled) -> str:
    text, _style = prefix
    return " " * len(text)


class VerbatimText(Block):
    """Text that keeps every character. It wraps at the edge, and is highlighted by its language."""

    def __init__(self, text: str, language: str = "", gutter: str = "", ending: str = "\n") -> None:
        """The gutter starts every row. The ending follows the last row in copied text."""
        self._text = text
        self._language = language
        self._gutter = gutter
        self._ending = ending

    def style_lines(self, printable: str) -> list[list[Segment]]:
        """Return the segments of each line. They must hold exactly that line's characters."""
        # The first paint does not wait for the lexers.
        from toolchat.ui.render.highlight import highlight

        return highlight(printable, self._language)

    def draw_gutter(self, line_index: int) -> list[Segment]:
        """Return the start of a line's first row, which must be as wide as the gutter."""
        return [Segment(self._gutter, _GUTTER_STYLE)]

    def draw(self, width: int) -> list[Strip]:
        lines = self.style_lines(self._printable_text())
        rows = []
        for index, offsets in enumerate(self._wrap_offsets(width)):
            first, *others = _split_segments(lines[index], offsets)
            rows.append(Strip([*self.draw_gutter(index), *first]))
            rows += [Strip([Segment(self._gutter, _GUTTER_STYLE), *part]) for part in others]
        return rows

    def height(self, width: int) -> int:
        if width == self._drawn_width:
            return len(self._drawn_rows)
        # Counting needs no highlighting, which is most of the cost of drawing.
        return sum(len(offsets) + 1 for offsets in self._wrap_offsets(width))

    def copy_rules(self, width: int) -> list[CopyRule]:
        gutter_chars = len(self._gutter)
        rules = []
        for offsets in self._wrap_offsets(width):
            rules += [CopyRule(gutter_chars, "")] * len(offsets)
            rules.append(CopyRule(gutter_chars, "\n"))
        rules[-1] = CopyRule(gutter_chars, self._ending)
        return rules

    def _printable_text(self) -> str:
        return visible(self._text).expandtabs(TAB_SIZE)

    def _wrap_offsets(self, width: int) -> Iterator[list[int]]:
        """Yield, for each line, the character offsets at which it goes on in a new row."""
        # One character can be two cells wide.
        room = max(2, width - len(self._gutter))
        for line in self._printable_text().split("\n"):
            if line.isascii():
                yield list(range(room, len(line), room))
            else:
                row_lengths = map(len, chop_cells(line, room))
                yield list(accumulate(row_lengths))[:-1]


def _split_segments(segments: list[Segment], offsets: list[int]) -> list[list[Segment]]:
    """Split a line at character offsets.

    Rich divides at cells, which cannot tell a combining mark from the letter under it.
    """
    if not offsets:
        return [segments]

    parts: list[list[Segment]] = [[]]
    remaining = offsets[::-1]
    position = 0
    for text, style, _control in segments:
        while remaining and remaining[-1] < position + len(text):
            length = remaining.pop() - position
            parts[-1].append(Segment(text[:length], style))
            parts.append([])
            text = text[length:]
            position += length
        parts[-1].append(Segment(text, style))
        position += len(text)
    return parts


class Chunk(NamedTuple):
    text: str
    ending: str
    """This stood before the next chunk: a line break, or nothing inside a very long line."""


def split_chunks(text: str) -> Iterator[Chunk]:
    start = 0
    while len(text) - start > MAX_BLOCK_CHARS:
        limit = start + MAX_BLOCK_CHARS
        line_break = text.rfind("\n", start, limit)
        if line_break == -1:
            yield Chunk(text[start:limit], "")
            start = limit
        else:
            yield Chunk(text[start:line_break], "\n")
            start = line_break + 1
    yield Chunk(text[start:], "\n")


def wrapped_blocks(text: str, style: str = "", prefix: Styled = _NO_PREFIX) -> list[Block]:
    """Make `WrappedText` blocks from text of any length. Only the first shows the prefix."""
    if len(text) <= MAX_BLOCK_CHARS:
        return [WrappedText(text, style, prefix)]

    first, *others = split_chunks(text)
    indent = (_blank_out(prefix), "")
    blocks: list[Block] = [WrappedText(first.text, style, prefix)]
    blocks += [WrappedText(chunk.text, style, indent) for chunk in others]
    return blocks


def verbatim_blocks(text: str, language: str = "", gutter: str = "") -> list[Block]:
    """Make `VerbatimText` blocks from text of any length."""
    chunks = split_chunks(text)
    return [VerbatimText(chunk.text, language, gutter, chunk.ending) for chunk in chunks]


def section_blocks(title: str, text: str, language: str = "") -> list[Block]:
    """Show text verbatim under a title, or show nothing if there is no text."""
    if not text:
        return []
    return [WrappedText(title, "bold"), *verbatim_blocks(text, language, "  "), GAP]
