"""Joins a result's structured content to its blocks, so that the model reads everything once."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from toolchat.dialects.literals import ArgumentsError, parse_python_arguments
from toolchat.toolsets.mcp.validation import spell_alike
from toolchat.util.text import to_json

# Python's parser takes many times a text's size in memory.
MAX_LITERAL_CHARS = 200_000
# A shorter string is easier to read again than to look up.
MIN_ELIDED_CHARS = 200

_GIVEN_ABOVE = "[given above]"
# Libraries put a value that is no object under one of these, which says nothing of it.
_WRAPPER_KEYS = ("result", "results", "content", "text", "output", "value", "data", "items")


@dataclass(frozen=True)
class Part:
    block: Any
    """This is a content block as the server sent it."""
    text: str
    """The model would read this for it."""


def join_structured(parts: list[Part], structured: Any) -> list[str]:
    """Return the passages that the model reads."""
    texts = [part.text for part in parts]
    if structured is None:
        return texts
    if not any(text.strip() for text in texts):
        return [to_json(structured)]
    if structured == {} or _is_repeated(structured, parts):
        return texts
    if _has_only_bare_values(parts, structured):
        return [to_json(structured)]

    strings = _list_strings([part.block for part in parts])
    given = {string for string in strings if len(string) >= MIN_ELIDED_CHARS}
    return [*texts, to_json(_elide(structured, given))]


def _is_repeated(structured: Any, parts: list[Part]) -> bool:
    value = _unwrap(structured)
    spellings = {spell_alike(structured), spell_alike(value)}
    for part in parts:
        if part.text == value or not spellings.isdisjoint(_list_readings(part.text)):
            return True
    return isinstance(value, list) and _has_each_item(parts, value)


def _unwrap(structured: Any) -> Any:
    if isinstance(structured, dict) and len(structured) == 1:
        ((key, value),) = structured.items()
        if key in _WRAPPER_KEYS:
            return value
    return structured


def _has_each_item(parts: list[Part], items: list[Any]) -> bool:
    """Tell whether the items come one to a block and in order, whatever blocks are between."""
    remaining = iter(parts)
    return bool(items) and all(_find_item(remaining, item) for item in items)


def _has_only_bare_values(parts: list[Part], structured: Any) -> bool:
    """Tell whether the blocks are the one field's value, without its name, nesting or nulls."""
    if not isinstance(structured, dict) or len(structured) != 1:
        return False
    (value,) = structured.values()
    if isinstance(value, str) and len(value) >= MIN_ELIDED_CHARS:  # It reads better unescaped.
        return False
    if len(parts) == 1 and _is_whole(parts[0], value):
        return True
    items = list(_flatten(value))
    return len(items) == len(parts) and all(map(_is_whole, parts, items))


def _flatten(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _flatten(item)
    elif value is not None:
        yield value


def _find_item(parts: Iterator[Part], item: Any) -> bool:
    """An item may be the block itself, with null for each field that the block leaves out."""
    spelling = spell_alike(item)
    as_block = _drop_nulls(item)
    return any(
        part.text == item or _drop_nulls(part.block) == as_block or _read(part.text) == spelling
        for part in parts
    )


def _is_whole(part: Part, value: Any) -> bool:
    return part.text == value or _read(part.text) == spell_alike(value)


def _drop_nulls(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _drop_nulls(item) for key, item in value.items() if item is not None}


def _list_readings(text: str) -> Iterator[str | None]:
    """Read a text whole, and then the data that may stand in a sentence or a code fence."""
    yield _read(text)
    for opening, closing in ("{}", "[]"):
        start = text.find(opening)
        passage = text[start : text.rfind(closing) + 1]
        if start >= 0 and passage != text:
            yield _read(passage)


def _read(text: str) -> str | None:
    """Return the one spelling of the JSON or the Python literal that a text is, if it is one."""
    with suppress(ValueError, RecursionError):
        return spell_alike(json.loads(text))
    if len(text) > MAX_LITERAL_CHARS:
        return None
    with suppress(ArgumentsError, ValueError):
        literals = parse_python_arguments(text)
        if literals is not None and len(literals.positional) == 1 and not literals.keywords:
            return spell_alike(literals.positional[0])
    return None


def _list_strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _list_strings(item)


def _elide(value: Any, given: Collection[str]) -> Any:
    """Leave out each long text, and each picture's base64, that a block has already."""
    if isinstance(value, dict):
        return {key: _elide(item, given) for key, item in value.items()}
    if isinstance(value, list):
        return [_elide(item, given) for item in value]
    if isinstance(value, str) and value in given:
        return _GIVEN_ABOVE
    return value
