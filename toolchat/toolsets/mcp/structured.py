"""Joins a result's structured content to its blocks, so that the model reads everything once."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from toolchat.dialects.calls.literals import ArgumentsError, parse_python_arguments
from toolchat.util.text import to_json

# Python's parser takes many times a text's size in memory.
MAX_LITERAL_CHARS = 200_000
# A shorter string is easier to read again than to look up.
MIN_ELIDED_CHARS = 200

_LITERAL_START = re.compile(r"[{[(]+['\"\d]|(True|False|None)$")
_GIVEN_ABOVE = "[given above]"
# Libraries put a value that is no object under one of these, which says nothing of it.
_WRAPPER_KEYS = ("result", "results", "content", "text", "output", "value", "data", "items")


@dataclass(frozen=True)
class Part:
    block: Any
    """This is a content block as the server sent it."""
    text: str
    """The model would read this for it."""

    @cached_property
    def data(self) -> Any:
        return _read(self.text)

    def has(self, value: Any) -> bool:
        return self.text == value or _contains(self.data, value)

    def is_within(self, value: Any) -> bool:
        """Only JSON counts, since what Python takes for a comment would be lost with the text."""
        with suppress(ValueError, RecursionError):
            return self.text == value or _contains(value, json.loads(self.text))
        return False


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

    # A library may fill in defaults after it has written the text.
    kept = [part for part in parts if not part.is_within(structured)]
    strings = _list_strings([part.block for part in kept])
    given = {string for string in strings if len(string) >= MIN_ELIDED_CHARS}
    return [*(part.text for part in kept), to_json(_elide(structured, given))]


def _is_repeated(structured: Any, parts: list[Part]) -> bool:
    value = _unwrap(structured)
    for part in parts:
        if part.has(structured) or part.has(value):
            return True
        for data in _read_passages(part.text):
            if _contains(data, structured) or (value and _contains(data, value)):
                return True
    if not isinstance(value, list) or not value:
        return False
    # The items may come one to a block and in order, with other blocks between them.
    remaining = iter(parts)
    return all(_find_item(remaining, item) for item in value)


def _unwrap(structured: Any) -> Any:
    if isinstance(structured, dict) and len(structured) == 1:
        ((key, value),) = structured.items()
        if key in _WRAPPER_KEYS:
            return value
    return structured


def _find_item(parts: Iterator[Part], item: Any) -> bool:
    """An item may be the block itself, with null for each field that the block leaves out."""
    as_block = _drop_nulls(item)
    return any(part.has(item) or _drop_nulls(part.block) == as_block for part in parts)


def _drop_nulls(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _drop_nulls(item) for key, item in value.items() if item is not None}


def _has_only_bare_values(parts: list[Part], structured: Any) -> bool:
    """Tell whether the blocks are the one field's value, without its name, nesting or nulls."""
    if not isinstance(structured, dict) or len(structured) != 1:
        return False
    (value,) = structured.values()
    if isinstance(value, str) and len(value) >= MIN_ELIDED_CHARS:  # It reads better unescaped.
        return False
    if len(parts) == 1 and parts[0].is_within(value):
        return True
    items = list(_flatten(value))
    return len(items) == len(parts) and all(map(Part.is_within, parts, items))


def _flatten(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _flatten(item)
    elif value is not None:
        yield value


def _contains(whole: Any, part: Any) -> bool:
    """Tell whether two values are the same, but for further fields in the objects of `whole`."""
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and _contains(whole[key], item) for key, item in part.items())
    if isinstance(whole, list) and isinstance(part, list):
        return len(whole) == len(part) and all(map(_contains, whole, part))
    # Python takes true for 1.
    return isinstance(whole, bool) == isinstance(part, bool) and bool(whole == part)


def _read_passages(text: str) -> Iterator[Any]:
    """Read the data that may stand in a sentence or a code fence."""
    for opening, closing in ("{}", "[]"):
        start = text.find(opening)
        passage = text[start : text.rfind(closing) + 1]
        if start >= 0 and passage != text:
            yield _read(passage)


def _read(text: str) -> Any:
    """Return the JSON or the Python literal that a text is, or else what equals no value."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    if len(text) <= MAX_LITERAL_CHARS and _LITERAL_START.match(text):
        with suppress(ArgumentsError):
            literals = parse_python_arguments(text)
            if literals is not None and len(literals.positional) == 1 and not literals.keywords:
                return literals.positional[0]
    return object()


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
