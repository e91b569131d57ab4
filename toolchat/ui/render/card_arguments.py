"""Draws a call's arguments on its card, also while they are still arriving."""

from collections.abc import Iterator
from functools import partial

from textual.strip import Strip

from toolchat.core.tools import Json
from toolchat.ui.render.call_summary import count_lines
from toolchat.ui.render.excerpts import take_head, take_tail
from toolchat.ui.render.line import Styled, make_line, to_strip
from toolchat.ui.render.results import Formatted
from toolchat.ui.render.text_blocks import CODE_GUTTER, verbatim_blocks
from toolchat.ui.theme import ACCENT, MUTED
from toolchat.util.formatting import format_count, pluralize
from toolchat.util.text import one_line, to_json

MAX_ARGUMENTS = 8
MAX_VALUE_ROWS = 3

_CURSOR = "▌"
_make_value_blocks = partial(verbatim_blocks, gutter=CODE_GUTTER)


def draw_arguments(arguments: Json, width: int, *, is_growing: bool) -> Iterator[Strip]:
    """While the arguments grow, show their end, with a cursor after the last value."""
    names = list(arguments)
    if len(names) > MAX_ARGUMENTS:
        more = pluralize(len(names) - MAX_ARGUMENTS, "more argument")
        yield to_strip(make_line((more, MUTED)), width)
        names = names[-MAX_ARGUMENTS:] if is_growing else names[:MAX_ARGUMENTS]

    longest_name = max(map(len, names), default=0)
    column_width = min(width // 3, longest_name)
    for name in names:
        label = ""
        if name:
            label = one_line(name, width // 2).ljust(column_width) + "  "
        has_cursor = is_growing and name == names[-1]
        yield from _draw_argument((label, MUTED), arguments[name], width, has_cursor)


def _draw_argument(label: Styled, value: object, width: int, has_cursor: bool) -> list[Strip]:
    if isinstance(value, str):
        text = value
        quote = '"'
    else:
        text = to_json(value)
        quote = ""

    if len(text) < width and "\n" not in text:
        row = make_line(label, quote + text, (_CURSOR, ACCENT) if has_cursor else quote)
        if row.cell_len <= width:
            return [to_strip(row, width)]

    size = f"{pluralize(count_lines(text), 'line')}, {format_count(len(text))} characters"
    if has_cursor:
        excerpt = take_tail(Formatted(text + _CURSOR, _make_value_blocks), width, MAX_VALUE_ROWS)
    else:
        source = Formatted(text.removesuffix("\n"), _make_value_blocks)
        excerpt = take_head(source, width, MAX_VALUE_ROWS)
    return [to_strip(make_line(label, (size, MUTED)), width), *excerpt.rows]
