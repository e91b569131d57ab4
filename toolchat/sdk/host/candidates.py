"""Tells which values are, or hold, something that is meant as a tool."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from toolchat.sdk.api import DECLARATION_ATTRIBUTE, Declaration
from toolchat.sdk.frameworks import find_kind, is_instance
from toolchat.sdk.host.imports import is_own_code
from toolchat.sdk.host.layers import find_place, find_source, list_declarations
from toolchat.sdk.marking import ORIGINAL_ATTRIBUTE


@dataclass(frozen=True)
class Candidate:
    """Something that is meant as a tool, and may yet turn out unfit."""

    name: str
    target: Any
    declaration: Declaration | None = None
    """If this is None, the target has its own or none."""

    def find_place(self) -> tuple[str, int]:
        is_framework_tool = find_kind(type(self.target)) is not None
        for function in list_functions(self.target) if is_framework_tool else [self.target]:
            place = find_place(function)
            if place is not None and is_own_code(place[0]):
                return place
        mark = self.declaration or next(iter(list_declarations(self.target)), Declaration())
        return mark.origin.file, mark.origin.line


def list_framework_tools(name: str, value: Any, mark: Declaration | None) -> Iterator[Candidate]:
    match find_kind(type(value)):
        case "agent" | "toolset":
            for member in _list_members(value):
                yield from list_framework_tools(name, member, _choose_mark(member, mark))
        case "other toolset":
            yield Candidate(name, value)
        case _:
            # Such names as "get-weather" and "Web Search" are common there.
            own_name = re.sub(r"[ .-]+", "_", str(getattr(value, "name", name)))
            yield Candidate(own_name, value, mark)


def _list_members(group: Any) -> list[Any]:
    if find_kind(type(group)) == "toolset":
        return list(group.tools.values())
    if is_instance(group, "agents", "AgentBase"):
        return list(group.tools)
    return [each for each in getattr(group, "toolsets", ()) if find_kind(type(each)) == "toolset"]


def _choose_mark(member: Any, of_group: Declaration | None) -> Declaration | None:
    """A mark on a whole agent or toolset yields to what one of its tools says for itself."""
    is_function_marked = any(map(list_declarations, _list_callables(member)))
    asks = getattr(member, "requires_approval", False) or getattr(member, "needs_approval", False)
    if is_function_marked or asks:
        return find_own_mark(member)
    return find_own_mark(member) or of_group


def list_functions(tool: Any) -> list[Any]:
    """List what tells where a framework's tool was written: its function, or else its class."""
    return [*filter(None, map(find_source, _list_callables(tool))), type(tool)]


def _list_callables(tool: Any) -> list[Any]:
    return [getattr(tool, name, None) for name in ("func", "coroutine", "function", "__wrapped__")]


def find_own_mark(tool: Any) -> Declaration | None:
    mark: Declaration | None = getattr(tool, "__dict__", {}).get(DECLARATION_ATTRIBUTE)
    return mark


def drop_repeats(candidates: list[Candidate]) -> list[Candidate]:
    """A framework's tool may be in several variables, and beside a copy that `tool` has marked."""
    kept: dict[tuple[str, int], Candidate] = {}
    for candidate in candidates:
        key = (candidate.name, id(_find_original(candidate.target)))
        if key not in kept or candidate.declaration is not None:
            kept[key] = candidate
    # pydantic-ai's decorators return the function, and only their tool has its checks.
    for candidate in candidates:
        if find_kind(type(candidate.target)) == "pydantic-ai":
            kept.pop((candidate.name, id(candidate.target.function)), None)
    return list(kept.values())


def _find_original(target: Any) -> object:
    is_framework_tool = find_kind(type(target)) is not None
    return vars(target).get(ORIGINAL_ATTRIBUTE, target) if is_framework_tool else target


def list_items(value: Any) -> list[Any]:
    """List what may be a tool in a plain list, tuple, set or dict, which may be huge."""
    if type(value) is dict:
        value = list(value.values())
    if type(value) not in (list, tuple, set, frozenset):
        return []
    # A metaclass can make a type unhashable.
    kinds = {id(kind): kind for kind in map(type, value)}
    wanted = {key for key, kind in kinds.items() if find_kind(kind) or _can_be_called(kind)}
    return [item for item in value if id(type(item)) in wanted] if wanted else []


def _can_be_called(kind: type) -> bool:
    return any("__call__" in vars(base) for base in kind.__mro__)


def is_marked(value: Any) -> bool:
    if not callable(value) or is_class(value) or find_kind(type(value)) is not None:
        return False
    return bool(list_declarations(value))


def is_class(value: object) -> bool:
    return issubclass(type(value), type)
