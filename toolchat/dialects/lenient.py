"""Reads the values of another program's JSON, which may be of any type."""

from typing import Any

from toolchat.core.tools import Json


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def get_object(holder: Json, key: str) -> Json:
    """Return the object under a key, or an empty one if something else is there."""
    return as_object(holder.get(key))


def as_list(value: Any) -> list[Any]:
    """Read a field that ought to be a list. One thing by itself is taken for a list of one."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def list_objects(value: Any) -> list[Json]:
    return [item for item in as_list(value) if isinstance(item, dict)]
