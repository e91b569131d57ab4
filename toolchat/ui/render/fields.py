"""Shows a JSON object for reading: a field to a line, and each string as the text that it is."""

from collections.abc import Iterator
from contextlib import suppress

from rich.segment import Segment
from rich.style import Style

from toolchat.core.tools import Json
from toolchat.sdk.exact_json import read_json
from toolchat.ui.render.block import Block
from toolchat.ui.render.text_blocks import (
    CODE_GUTTER,
    VerbatimText,
    verbatim_blocks,
    wrapped_blocks,
)
from toolchat.ui.theme import MUTED
from toolchat.util.text import to_json

INDENT = "  "

# What lies deeper is written as JSON, since indenting it would leave no room.
MAX_DEPTH = 8
MAX_INLINE_NAME_CHARS = 24
MAX_INLINE_CHARS = 200


class _InlineField(VerbatimText):
    """The name is part of the text, and not a prefix, so that a search finds it."""

    def __init__(self, name: str, value: str, indent: str) -> None:
        super().__init__(f"{name}: {value}", gutter=indent)
        self._label_length = len(f"{name}:")

    def style_lines(self, printable: str) -> list[list[Segment]]:
        label = Segment(printable[: self._label_length], Style(color=MUTED))
        return [[label, Segment(printable[self._label_length :])]]


def field_blocks(fields: Json, *, unwrap: bool = False) -> list[Block]:
    """With `unwrap`, a string that holds a JSON object is shown as that object's fields."""
    blocks: list[Block] = []
    for name, value in fields.items():
        blocks += _draw_field(name, value, depth=1, unwrap=unwrap)
    return blocks


def _draw_field(name: str, value: object, depth: int, unwrap: bool) -> Iterator[Block]:
    indent = INDENT * depth
    wrapped = _parse_object(value) if unwrap and isinstance(value, str) else None
    children = _list_children(wrapped or value)
    if children and depth < MAX_DEPTH:
        title = f"{name} (JSON in a string):" if wrapped else f"{name}:"
        yield from wrapped_blocks(title, MUTED, (indent, ""))
        for child_name, child in children.items():
            yield from _draw_field(child_name, child, depth + 1, unwrap and not wrapped)
        return

    text = _write_value(value)
    if _fits_inline(name, MAX_INLINE_NAME_CHARS) and _fits_inline(text, MAX_INLINE_CHARS):
        yield _InlineField(name, text, indent)
    else:
        yield from wrapped_blocks(f"{name}:", MUTED, (indent, ""))
        yield from verbatim_blocks(text, gutter=indent + CODE_GUTTER)


def _list_children(value: object) -> Json:
    """A short list of plain values has none, since it reads best on one line."""
    if isinstance(value, dict):
        return value
    if not isinstance(value, list):
        return {}
    if all(map(_is_plain, value)) and len(to_json(value)) <= MAX_INLINE_CHARS:
        return {}
    return {f"[{index}]": item for index, item in enumerate(value)}


def _is_plain(value: object) -> bool:
    if isinstance(value, str):
        return to_json(value) == f'"{value}"'
    return not isinstance(value, dict | list)


def _fits_inline(text: str, limit: int) -> bool:
    return len(text) <= limit and text.isprintable()


def _write_value(value: object) -> str:
    if not isinstance(value, str):
        return to_json(value)
    if _fits_inline(value, MAX_INLINE_CHARS) and _needs_quotes(value):
        return f'"{value}"'
    return value


def _needs_quotes(text: str) -> bool:
    """Without them, an edge's spaces would not show, and the string "1" would pass for a number."""
    if not text or text != text.strip():
        return True
    try:
        read_json(text)
    except ValueError:
        return False
    return True


def _parse_object(text: str) -> Json | None:
    if text.startswith("{"):
        with suppress(ValueError, RecursionError):
            parsed: Json = read_json(text)
            return parsed
    return None
