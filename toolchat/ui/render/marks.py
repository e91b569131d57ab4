"""Shows text with the lines of a fault marked, by a sign as well as by colour."""

from collections.abc import Sequence

from rich.segment import Segment
from rich.style import Style

from toolchat.ui.render.block import Block
from toolchat.ui.render.text_blocks import VerbatimText, split_chunks, verbatim_blocks
from toolchat.ui.theme import BAD
from toolchat.util.text import to_json

_MARK = Segment("▶ ", Style(color=BAD, bold=True))
_NO_MARK = "  "


class MarkedText(VerbatimText):
    def draw_gutter(self, line_index: int) -> list[Segment]:
        return [_MARK]

    def style_lines(self, printable: str) -> list[list[Segment]]:
        return [[Segment(line, Style(bold=True))] for line in printable.split("\n")]


def mark_lines(lines: Sequence[str], marked: range) -> list[Block]:
    """Show lines verbatim, and mark those with these indexes."""
    blocks = _show_plainly(lines[: marked.start])
    if marked:
        block = None
        for chunk in split_chunks("\n".join(lines[marked.start : marked.stop])):
            block = MarkedText(chunk.text, "", _NO_MARK, chunk.ending, previous=block)
            blocks.append(block)
    return blocks + _show_plainly(lines[marked.stop :])


def _show_plainly(lines: Sequence[str]) -> list[Block]:
    return verbatim_blocks("\n".join(lines), gutter=_NO_MARK) if lines else []


def mark_json(value: object, path: Sequence[str]) -> list[Block]:
    """Show indented JSON, and mark what a path leads to, or else the last value on its way."""
    lines = to_json(value, indent=2).split("\n")
    start = 0
    for key in path:
        children = _list_children(value)
        if key not in children:
            break
        start += 1  # The opening bracket has a line of its own.
        for name, child in children.items():
            if name == key:
                break
            start += _count_lines(child)
        value = children[key]
    return mark_lines(lines, range(start, start + _count_lines(value)))


def _list_children(value: object) -> dict[str, object]:
    if isinstance(value, list):
        return {str(index): item for index, item in enumerate(value)}
    return value if isinstance(value, dict) else {}


def _count_lines(value: object) -> int:
    return to_json(value, indent=2).count("\n") + 1
