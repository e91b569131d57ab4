"""Takes a few rows from text of any length, and counts what is left out."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.strip import Strip

from toolchat.ui.render.block import Block
from toolchat.ui.render.call_summary import count_lines
from toolchat.ui.render.results import Formatted

# Colour codes and combining marks take no room, so a row can hold more characters than cells.
_CHARS_PER_CELL = 4


class Excerpt(NamedTuple):
    rows: list[Strip]
    hidden_lines: int
    """No part of these lines is in the rows."""
    has_cut_line: bool


def take_head(source: Formatted, width: int, count: int) -> Excerpt:
    start = source.text[: width * count * _CHARS_PER_CELL]
    text = "\n".join(start.split("\n", count)[:count])
    line_count = count_lines(source.text)
    excerpt = take_first_rows(source.make_blocks(text), line_count, width, count)

    reaches_last_line = excerpt.hidden_lines == line_count - count_lines(text)
    last_line_goes_on = source.text[len(text) : len(text) + 1] not in ("", "\n")
    if reaches_last_line and last_line_goes_on:
        return excerpt._replace(has_cut_line=True)
    return excerpt


def take_first_rows(blocks: Sequence[Block], line_count: int, width: int, count: int) -> Excerpt:
    """The blocks hold the first lines of a text that has `line_count` of them."""
    rows, ends_line = _lay_out(blocks, width, count)
    rows = rows[:count]
    has_cut_line = not ends_line[len(rows) - 1]
    shown_lines = sum(ends_line[:count]) + has_cut_line
    return Excerpt(rows, max(0, line_count - shown_lines), has_cut_line)


def take_tail(source: Formatted, width: int, count: int) -> Excerpt:
    end = source.text[-width * count * _CHARS_PER_CELL :]
    text = "\n".join(end.rsplit("\n", count)[-count:])
    rows, ends_line = _lay_out(source.make_blocks(text), width)
    if len(rows) > count:
        has_cut_line = not ends_line[-count - 1]
    else:
        start = len(source.text) - len(text)
        has_cut_line = start > 0 and source.text[start - 1] != "\n"
    hidden_lines = source.text.count("\n") + 1 - sum(ends_line[-count:])
    return Excerpt(rows[-count:], hidden_lines, has_cut_line)


def _lay_out(
    blocks: Sequence[Block],
    width: int,
    enough_rows: int | None = None,
) -> tuple[list[Strip], list[bool]]:
    """Return the rows, and for each whether a line ends in it."""
    rows: list[Strip] = []
    ends_line: list[bool] = []
    for block in blocks:
        rows += block.rows(width)
        ends_line += [rule.ending == "\n" for rule in block.copy_rules(width)]
        if enough_rows is not None and len(rows) >= enough_rows:
            break
    return rows, ends_line
