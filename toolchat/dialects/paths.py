"""Finds, sets and removes the values at paths in a body. The body itself is never changed."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from toolchat.core.tools import Json

JsonPath = tuple[str | int, ...]


def find_at(value: Any, path: JsonPath) -> Any:
    """Return the value at a path, or None if there is none."""
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value


def list_objects_at(body: Json, path: JsonPath) -> list[tuple[JsonPath, Json]]:
    """List the objects in the list at a path, each with its own path."""
    return list_parts(path, find_at(body, path))


def list_parts(path: JsonPath, parts: Any) -> list[tuple[JsonPath, Json]]:
    """List the objects in what may be a list, and pass over anything else."""
    if not isinstance(parts, list):
        return []
    return [((*path, index), part) for index, part in enumerate(parts) if isinstance(part, dict)]


def is_within(path: JsonPath, outer: Collection[JsonPath]) -> bool:
    """Say whether a path is one of some others, or leads into one."""
    return any(path[:length] in outer for length in range(1, len(path) + 1))


def set_at(value: Any, path: JsonPath, new: Any) -> Any:
    if not path:
        return new
    changed = value.copy()
    changed[path[0]] = set_at(find_at(value, path[:1]), path[1:], new)
    return changed


def remove_at(value: Any, paths: Iterable[JsonPath]) -> Any:
    """Return a copy without what is at these paths. It shares the parts that do not change."""
    inner: dict[str | int, list[JsonPath]] = defaultdict(list)
    for path in paths:
        inner[path[0]].append(path[1:])
    if not inner:
        return value

    members = value.items() if isinstance(value, dict) else enumerate(value)
    kept = {key: remove_at(each, inner[key]) for key, each in members if () not in inner[key]}
    return kept if isinstance(value, dict) else list(kept.values())


def find_before_removal(path: JsonPath, removed: Collection[JsonPath]) -> JsonPath:
    """Turn a path in what `remove_at` returned into the same value's path in what it was given."""
    before: JsonPath = ()
    for key in path:
        if isinstance(key, int):
            for gone in sorted(int(each[-1]) for each in removed if each[:-1] == before):
                if gone <= key:
                    key += 1
        before += (key,)
    return before
