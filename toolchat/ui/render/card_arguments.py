"""Draws a call's arguments on its card, also while they are still arriving."""

from collections.abc import Iterator

from rich.text import Text

from toolchat.core.tools import Json
from toolchat.ui.render.excerpts import first_rows, last_rows
from toolchat.ui.render.line import Styled, make_line
from toolchat.ui.render.text_blocks import CODE_GUTTER
from toolchat.ui.theme import ACCENT, MUTED
from toolchat.util.formatting import format_count, pluralize
from toolchat.util.text import one_line, to_json

MAX_ARGUMENTS = 8
MAX_VALUE_ROWS = 3

_CURSOR: Styled = ("▌", ACCENT)

# A call that is written as a marker has these before its JSON.
_OPENING_CHARS = "( \n"


def parse_partial_arguments(text: str) -> Json:
    """Read as much as has arrived. Text that is no JSON object becomes one nameless argument.

    This is for display only: the partial parser accepts much that the gate refuses.
    """
    import jiter

    source = text.lstrip(_OPENING_CHARS)
    if not source:
        return {}
    try:
        value = jiter.from_json(source.encode(), partial_mode="trailing-strings")
    except ValueError:
        value = None
    if isinstance(value, dict):
        return value
    return {"": text}


def draw_arguments(arguments: Json, width: int, *, is_growing: bool) -> Iterator[Text]:
    """While the arguments grow, show their end, with a cursor after the last value."""
    names = list(arguments)
    if len(names) > MAX_ARGUMENTS:
        yield make_line((f"{len(names) - MAX_ARGUMENTS} more arguments", MUTED))
        names = names[-MAX_ARGUMENTS:] if is_growing else names[:MAX_ARGUMENTS]

    longest_name = max(map(len, names), default=0)
    column_width = min(width // 3, longest_name)
    for name in names:
        label = ""
        if name:
            label = one_line(name, width // 2).ljust(column_width) + "  "
        has_cursor = is_growing and name == names[-1]
        yield from _draw_argument((label, MUTED), arguments[name], width, has_cursor)


def _draw_argument(label: Styled, value: object, width: int, has_cursor: bool) -> list[Text]:
    if isinstance(value, str):
        text = value
        quote = '"'
    else:
        text = to_json(value)
        quote = ""

    if len(text) < width and "\n" not in text:
        if has_cursor:
            row = make_line(label, quote + text, _CURSOR)
        else:
            row = make_line(label, quote + text + quote)
        if row.cell_len <= width:
            return [row]

    summary = make_line(label, (_describe_size(text), MUTED))
    return [summary, *_draw_excerpt(text, width, has_cursor)]


def _describe_size(text: str) -> str:
    line_count = text.count("\n")
    if not text.endswith("\n"):
        line_count += 1
    return f"{pluralize(line_count, 'line')}, {format_count(len(text))} characters"


def _draw_excerpt(text: str, width: int, has_cursor: bool) -> list[Text]:
    # One cell is kept for the cursor.
    room = width - len(CODE_GUTTER) - 1
    take_rows = last_rows if has_cursor else first_rows
    rows = [make_line((CODE_GUTTER, MUTED), row) for row in take_rows(text, room, MAX_VALUE_ROWS)]
    if has_cursor and rows:
        rows[-1].append(*_CURSOR)
    return rows
