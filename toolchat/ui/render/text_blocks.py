"""Blocks of plain text: wrapped at spaces, or verbatim."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from toolchat.ui.render.block import GAP, Block, CopyRule, estimate_rows
from toolchat.ui.render.code_part import CodePart
from toolchat.ui.render.line import TAB_SIZE, Styled
from toolchat.ui.render.wrap import Span, cut_segments, wrap_code, wrap_words
from toolchat.ui.theme import MUTED
from toolchat.util.text import visible

# Longer text is split into several blocks, so that a frame never has to lay out all of it.
MAX_BLOCK_CHARS = 3000

CODE_GUTTER = "│ "
CONTINUATION_MARK = "↪ "

NO_PREFIX: Styled = ("", "")
_GUTTER_STYLE = Style(color=MUTED)

_SENTENCE_END = re.compile(r"[.!?] (?=[^\W\d])|[。！？]")


class WrappedText(Block):
    """Text that is wrapped at spaces. The rows after the first are indented past the prefix."""

    _row_endings: list[str]

    def __init__(
        self, text: str, style: str = "", prefix: Styled = NO_PREFIX, ending: str = "\n"
    ) -> None:
        """The prefix is drawn as it is, so it must hold no control character."""
        self._text = text
        self._style = style
        self._prefix = prefix
        self.ending = ending

    def style_lines(self, printable: str) -> list[list[Segment]]:
        """Return the segments of each line. They must hold exactly that line's characters."""
        style = Style.parse(self._style)
        return [[Segment(line, style)] for line in printable.split("\n")]

    def draw(self, width: int) -> list[Strip]:
        prefix, prefix_style = self._prefix
        start = Segment(prefix, Style.parse(prefix_style))
        indent = Segment(" " * len(prefix))

        rows = []
        endings = []
        printable = _make_printable(self._text)
        for line, segments in zip(printable.split("\n"), self.style_lines(printable), strict=True):
            spans = wrap_words(line, width - len(prefix))
            for part in cut_segments(segments, spans):
                rows.append(Strip([start, *part] if prefix else part))
                start = indent
            endings += [line[end:next_start] for (_, end), (next_start, _) in pairwise(spans)]
            endings.append("\n")
        self._row_endings = [*endings[:-1], self.ending]
        return rows

    def estimate_height(self, width: int) -> int:
        return estimate_rows(self._text, width)

    def copy_rules(self, width: int) -> list[CopyRule]:
        self.rows(width)
        prefix, _style = self._prefix
        return [CopyRule(len(prefix), ending) for ending in self._row_endings]

    def count_lines(self, width: int) -> int:
        return self._text.count("\n") + self.ending.count("\n")

    def search_text(self, width: int) -> str:
        return _make_printable(self._text) + self.ending


class StyledText(WrappedText):
    """Wrapped text in several styles. The segments may hold line breaks, but no other control."""

    def __init__(self, segments: list[Segment], ending: str = "\n") -> None:
        super().__init__("".join([segment.text for segment in segments]), ending=ending)
        self._segments = segments

    def style_lines(self, printable: str) -> list[list[Segment]]:
        return list(Segment.split_lines([*self._segments, Segment("\n")]))


class VerbatimText(Block):
    """Text that keeps every character, and is highlighted by its language."""

    _counted_width: int | None = None
    _counted_height = 0

    def __init__(
        self,
        text: str,
        language: str = "",
        gutter: str = "",
        ending: str = "\n",
        previous: "VerbatimText | None" = None,
    ) -> None:
        """The gutter starts every line. The ending follows the last row in copied text.

        A block that goes on with the text of a previous one goes on with its highlighting too.
        """
        self._text = text
        self._gutter = gutter
        self.ending = ending
        self._starts_mid_line = previous is not None and not previous.ending
        if previous is None or self._starts_mid_line:
            self.code: CodePart = CodePart(text, language)
        else:
            self.code = CodePart(text, language, previous.code)

    def style_lines(self, printable: str) -> list[list[Segment]]:
        """Return the segments of each line. They must hold exactly that line's characters."""
        return self.code.highlight(printable)

    def draw_gutter(self, line_index: int) -> list[Segment]:
        """Return the start of a line's first row, which must be as wide as the gutter."""
        return [Segment(self._gutter, _GUTTER_STYLE)]

    def draw(self, width: int) -> list[Strip]:
        styled_lines = self.style_lines(self._printable)
        rows = []
        for index, (spans, hanging) in enumerate(self._wrap_lines(width)):
            for row, part in enumerate(cut_segments(styled_lines[index], spans)):
                if self._is_continued(index, row):
                    rows.append(Strip([Segment(hanging, _GUTTER_STYLE), *part]))
                else:
                    rows.append(Strip([*self.draw_gutter(index), *part]))
        return rows

    def height(self, width: int) -> int:
        if width == self._drawn_width:
            return len(self._drawn_rows)
        # Counting needs no highlighting, which is most of the cost of drawing.
        if width != self._counted_width:
            self._counted_height = self._count_rows(width)
            self._counted_width = width
        return self._counted_height

    def _count_rows(self, width: int) -> int:
        lines = self._printable.split("\n")
        is_plain = self._printable.isascii() and not self._starts_mid_line
        if is_plain and max(map(len, lines)) <= width - len(self._gutter):
            return len(lines)
        return sum(len(line.spans) for line in self._wrap_lines(width))

    def estimate_height(self, width: int) -> int:
        return estimate_rows(self._text, width)

    def copy_rules(self, width: int) -> list[CopyRule]:
        lines = visible(self._text).split("\n")
        rules = []
        for index, (spans, hanging) in enumerate(self._wrap_lines(width)):
            original = _restore_tabs(lines[index])
            for row, (start, end) in enumerate(spans):
                gutter = hanging if self._is_continued(index, row) else self._gutter
                ending = "\n" if row == len(spans) - 1 else ""
                rules.append(CopyRule(len(gutter), ending, original[start:end]))
        rules[-1] = rules[-1]._replace(ending=self.ending)
        return rules

    def count_lines(self, width: int) -> int:
        return self._text.count("\n") + self.ending.count("\n")

    def search_text(self, width: int) -> str:
        return self._printable + self.ending

    @cached_property
    def _printable(self) -> str:
        return _make_printable(self._text)

    def _is_continued(self, line_index: int, row: int) -> bool:
        return row > 0 or (line_index == 0 and self._starts_mid_line)

    def _wrap_lines(self, width: int) -> Iterator["_WrappedLine"]:
        mark = CONTINUATION_MARK.rjust(len(self._gutter))
        for index, line in enumerate(self._printable.split("\n")):
            indent = len(line) - len(line.lstrip(" "))
            hanging = mark + " " * min(indent, (width - len(mark)) // 4)
            gutter = hanging if self._is_continued(index, 0) else self._gutter
            yield _WrappedLine(wrap_code(line, width - len(gutter), width - len(hanging)), hanging)


class _WrappedLine(NamedTuple):
    spans: list[Span]
    hanging: str
    """This starts each row that goes on with the line."""


def _make_printable(text: str) -> str:
    return visible(text).expandtabs(TAB_SIZE)


def _restore_tabs(line: str) -> Sequence[str]:
    """Return what each character stands for once the tabs are expanded."""
    if "\t" not in line:
        return line
    original = []
    for character in line:
        original.append(character)
        if character == "\t":
            original += [""] * (-len(original) % TAB_SIZE)
    return original


class Chunk(NamedTuple):
    text: str
    ending: str
    """This stood before the next chunk: a line break, or nothing inside a very long line."""


def find_cut(text: str, start: int) -> int:
    """Choose where a block ends in a very long line: after a sentence, or else after a word."""
    limit = start + MAX_BLOCK_CHARS
    # A cut near the start would make many small blocks.
    earliest = limit - MAX_BLOCK_CHARS // 2
    sentence_ends = [match.end() for match in _SENTENCE_END.finditer(text, earliest, limit)]
    if sentence_ends:
        return sentence_ends[-1]
    return text.rfind(" ", earliest, limit) + 1 or limit


def split_chunks(text: str) -> Iterator[Chunk]:
    start = 0
    while len(text) - start > MAX_BLOCK_CHARS:
        line_break = text.rfind("\n", start, start + MAX_BLOCK_CHARS)
        if line_break == -1:
            end = find_cut(text, start)
            yield Chunk(text[start:end], "")
            start = end
        else:
            yield Chunk(text[start:line_break], "\n")
            start = line_break + 1
    yield Chunk(text[start:], "\n")


def move_spaces_to_ending(chunk: Chunk) -> Chunk:
    """Prose draws no spaces at the end of a row, so only its ending can keep them for a copy."""
    if chunk.ending:
        return chunk
    text = chunk.text.rstrip(" ")
    return Chunk(text, chunk.text[len(text) :])


def blank_out(prefix: Styled) -> Styled:
    text, _style = prefix
    return (" " * len(text), "")


def wrapped_blocks(text: str, style: str = "", prefix: Styled = NO_PREFIX) -> list[Block]:
    """Make `WrappedText` blocks from text of any length. Only the first shows the prefix."""
    if len(text) <= MAX_BLOCK_CHARS:
        return [WrappedText(text, style, prefix)]

    blocks: list[Block] = []
    for chunk in map(move_spaces_to_ending, split_chunks(text)):
        blocks.append(WrappedText(chunk.text, style, prefix, chunk.ending))
        prefix = blank_out(prefix)
    return blocks


def verbatim_blocks(text: str, language: str = "", gutter: str = "") -> list[Block]:
    """Make `VerbatimText` blocks from text of any length."""
    blocks: list[Block] = []
    block = None
    for chunk in split_chunks(text):
        block = VerbatimText(chunk.text, language, gutter, chunk.ending, previous=block)
        blocks.append(block)
    return blocks


def section_blocks(title: str, text: str, language: str = "") -> list[Block]:
    """Show text verbatim under a title, or show nothing if there is no text."""
    if not text:
        return []
    return [WrappedText(title, "bold"), *verbatim_blocks(text, language, "  "), GAP]
