"""Draws numbered source code, with a mark on the line at which a debugger has stopped."""

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from toolchat.ui.render.block import Block
from toolchat.ui.render.highlight import highlight
from toolchat.ui.theme import ACCENT, MUTED
from toolchat.util.text import visible

_NUMBER_STYLE = Style(color=MUTED)
_CURRENT_STYLE = Style(color=ACCENT, bold=True, reverse=True)


class SourceLine(Block):
    """Takes one row, so that the current line can be kept in the middle."""

    def __init__(self, gutter: Segment, code: list[Segment]) -> None:
        self._segments = [gutter, Segment(" "), *code]

    def draw(self, width: int) -> list[Strip]:
        return [Strip(self._segments).crop(0, width)]


def source_blocks(source: str, first_line: int, current_line: int) -> list[Block]:
    if not source:
        return []
    lines = highlight(visible(source.removesuffix("\n")).expandtabs(4), "python")
    digits = len(str(first_line + len(lines)))
    blocks: list[Block] = []
    for number, code in enumerate(lines, first_line):
        gutter = Segment(f" {number:>{digits}}", _NUMBER_STYLE)
        if number == current_line:
            gutter = Segment(f"▸{number:>{digits}}", _CURRENT_STYLE)
        blocks.append(SourceLine(gutter, code))
    return blocks
