"""Finds places in a request's body, whichever API it is of."""

from collections import defaultdict
from collections.abc import Iterator

from toolchat.core.diagnosis import write_pointer
from toolchat.core.tools import Json
from toolchat.dialects.paths import JsonPath


def follow(body: Json, pointer: str) -> tuple[JsonPath, object]:
    """Return the last value on a pointer's way that exists, with the path to it."""
    path: JsonPath = ()
    value: object = body
    for token in pointer.split("/")[1:]:
        name = token.replace("~1", "/").replace("~0", "~")
        if isinstance(value, dict) and name in value:
            path += (name,)
            value = value[name]
        elif isinstance(value, list) and name.isdecimal() and int(name) < len(value):
            path += (int(name),)
            value = value[int(name)]
        else:
            break
    return path, value


def carry_over(pointer: str, body: Json, later_body: Json) -> str:
    """Return a pointer if a later request has the same item in that place, or else nothing."""
    item = item_of(pointer)
    is_same = follow(body, item) == follow(later_body, item)
    return pointer if item and is_same else ""


def item_of(pointer: str) -> str:
    """Shorten a pointer to the message, tool or field that it leads into."""
    return "/".join(pointer.split("/")[:3])


def overlap(pointer: str, other: str) -> bool:
    """Tell whether one pointer leads to the other's value, or into it."""
    return f"{pointer}/".startswith(f"{other}/") or f"{other}/".startswith(f"{pointer}/")


class CallPlaces:
    """Where the calls and results of a body's history are, by their ids."""

    def __init__(self, body: Json, history_field: str) -> None:
        self._calls: defaultdict[str, list[str]] = defaultdict(list)
        self._results: defaultdict[str, list[str]] = defaultdict(list)
        for path, item in _list_items(body.get(history_field), (history_field,)):
            is_call = not item.keys().isdisjoint(("name", "function", "custom", "action"))
            # A result in Chat Completions may have its tool's name.
            places = self._calls if is_call and "role" not in item else self._results
            for key in ("id", "call_id", "tool_call_id", "tool_use_id"):
                if isinstance(item.get(key), str):
                    places[item[key]].append(write_pointer(*path))

    def has_call(self, call_id: str) -> bool:
        return call_id in self._calls

    def find_call(self, call_id: str) -> str:
        return _take_only(self._calls.get(call_id, []))

    def find_result(self, call_id: str) -> str:
        return _take_only(self._results.get(call_id, []))


def _list_items(items: object, path: JsonPath, depth: int = 2) -> Iterator[tuple[JsonPath, Json]]:
    """Yield each message, and each block or call in one."""
    if not isinstance(items, list) or depth == 0:
        return
    for index, item in enumerate(items):
        if isinstance(item, dict):
            yield (*path, index), item
            for key, value in item.items():
                yield from _list_items(value, (*path, index, key), depth - 1)


def _take_only(pointers: list[str]) -> str:
    """Some servers give every call the same id, which then tells nothing."""
    return pointers[0] if len(set(pointers)) == 1 else ""
