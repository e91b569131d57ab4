"""Shows and copies the text that the mouse has selected in a list of blocks."""

from rich.cells import cell_len
from rich.style import Style
from textual.selection import Selection
from textual.strip import Strip

from toolchat.ui.render.block import Block, CopyRule

# A selection addresses a row by one number, so each block is given a range of this many.
_LINES_PER_BLOCK = 100_000

_SELECTED_STYLE = Style(reverse=True)

# The start and end of what is selected in a row, in characters. The end may be _ROW_END.
Span = tuple[int, int]
_ROW_END = -1


def line_number(block_index: int, row: int) -> int:
    """Return the number by which a selection knows this row."""
    return block_index * _LINES_PER_BLOCK + row


def highlight_span(strip: Strip, span: Span) -> Strip:
    start, end = span
    start_cell = cell_len(strip.text[:start])
    end_cell = strip.cell_length if end == _ROW_END else cell_len(strip.text[:end])

    before = strip.crop(0, start_cell)
    selected = strip.crop(start_cell, end_cell).apply_style(_SELECTED_STYLE)
    after = strip.crop(end_cell, strip.cell_length)
    return Strip.join([before, selected, after])


def extract_text(blocks: list[Block], width: int, selection: Selection) -> str:
    """Return the selected text, without gutters, and with wrapped code joined up again."""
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
    if end != _ROW_END:
        text = text[:end]
    text = text[max(start, rule.gutter_chars) :]
    if rule.ending:
        return text.rstrip() + rule.ending
    return text
