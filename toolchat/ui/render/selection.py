"""Shows and copies the text that the mouse has selected in a list of blocks."""

from rich.segment import Segment
from rich.style import Style
from textual.selection import Selection
from textual.strip import Strip

from toolchat.ui.render.block import Block, CopyRule
from toolchat.ui.render.wrap import Span, cut_segments

# A selection addresses a row by one number, so each block is given a range of this many.
_LINES_PER_BLOCK = 10_000_000

_SELECTED_STYLE = Style(reverse=True)

# A selected span has this end if it goes on in the next row.
_ROW_END = -1


def line_number(block_index: int, row: int) -> int:
    """Return the number by which a selection knows this row."""
    return block_index * _LINES_PER_BLOCK + row


def highlight_span(strip: Strip, span: Span, style: Style = _SELECTED_STYLE) -> Strip:
    start, end = span
    length = len(strip.text)
    if end == _ROW_END:
        end = length
    before, inside, after = cut_segments(list(strip), [(0, start), (start, end), (end, length)])
    return Strip([*before, *Segment.apply_style(inside, post_style=style), *after])


def extract_text(blocks: list[Block], width: int, selection: Selection) -> str:
    """Return the selected text, without gutters, and with wrapped lines joined up again."""
    first_block = 0
    if selection.start is not None:
        first_block = selection.start.y // _LINES_PER_BLOCK
    last_block = len(blocks) - 1
    if selection.end is not None:
        last_block = min(last_block, selection.end.y // _LINES_PER_BLOCK)

    parts = []
    for index in range(first_block, last_block + 1):
        block = blocks[index]
        for row, rule in enumerate(block.copy_rules(width)):
            span = selection.get_span(line_number(index, row))
            if span is not None:
                parts.append(_copy_row(block.rows(width)[row].text, span, rule))
    return "".join(parts).strip("\n")


def _copy_row(text: str, span: Span, rule: CopyRule) -> str:
    start, end = span
    first = max(0, start - rule.gutter_chars)
    last = None if end == _ROW_END else max(0, end - rule.gutter_chars)
    if rule.original is None:
        copied = text[rule.gutter_chars :][first:last].rstrip(" ")
    else:
        copied = "".join(rule.original[first:last])
    return copied + rule.ending if end == _ROW_END else copied
