"""Walks JSON data. The host needs this too, so it is here and not in `util`."""

from collections.abc import Iterator
from typing import Any


def list_leaves(value: Any) -> Iterator[Any]:
    """Yield the strings, numbers and so on at any depth. An empty list or object is a leaf."""
    if not value or not isinstance(value, list | dict):
        yield value
        return
    for item in value.values() if isinstance(value, dict) else value:
        yield from list_leaves(item)


def list_keys(value: Any) -> Iterator[str]:
    """Yield the keys of the objects at any depth."""
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from list_keys(item)
