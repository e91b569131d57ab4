"""Finds every tool that a body offers, and what has to go when some of them do."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.paths import JsonPath, find_at, is_within, list_objects_at

HISTORY_FIELDS = ("messages", "input")
TOOL_LISTS = ("tools", "functions")
_CHOICE_FIELDS = ("tool_choice", "function_call")
_ALLOWED_LISTS = (("tool_choice", "tools"), ("tool_choice", "allowed_tools", "tools"))
_CHOICE_MODES = ("auto", "any", "none", "required", "allowed_tools")
# These exist only for their list of tools.
_TOOL_HOLDERS = ("namespace", "additional_tools")

PlacedTool = tuple[JsonPath, Json]


def list_tools(body: Json) -> list[PlacedTool]:
    """List each definition, also in a namespace or the history, with the path that removes it."""
    tools: list[PlacedTool] = []
    for field in TOOL_LISTS:
        tools += _list_entries(body, (field,))
    for field in HISTORY_FIELDS:
        for path, item in list_objects_at(body, (field,)):
            tools += _list_in_item(body, path, item)
    return tools


def name_tool(entry: Json) -> str:
    """Name a tool, or a reference to one. One that its API defines goes by its type."""
    for fields in (entry.get("function"), entry.get("custom"), entry):
        if isinstance(fields, dict) and isinstance(fields.get("name"), str):
            return str(fields["name"])
    return str(entry.get("type") or next(iter(entry), "tool"))


def add_dependents(body: Json, removed: Collection[JsonPath]) -> set[JsonPath]:
    """Add to some paths those of the references and the empty lists that they would leave.

    What was already faulty stays, since it may be why the request fails.
    """
    gone = _add_emptied(body, set(removed))
    tools = list_tools(body)
    left = [entry for path, entry in tools if not is_within(path, gone)]
    if tools and not left:
        gone.update((field,) for field in (*_CHOICE_FIELDS, "parallel_tool_calls") if field in body)

    lost_names = _list_names([entry for _, entry in tools]) - _list_names(left)
    for path, reference in _list_references(body):
        if name_tool(reference) in lost_names:
            gone.add(path)
    return _add_emptied(body, gone)


def _list_names(entries: list[Json]) -> set[str]:
    names = {name_tool(entry) for entry in entries}
    # A choice of a remote server's tool has the server's type, and may have a name of its own.
    return names | {str(entry.get("type")) for entry in entries}


def _list_entries(body: Json, path: JsonPath) -> Iterator[PlacedTool]:
    lone = find_at(body, path)
    entries = [(path, lone)] if isinstance(lone, dict) else list_objects_at(body, path)
    for entry_path, entry in entries:
        if entry.get("type") == "namespace":
            yield from _list_entries(body, (*entry_path, "tools"))
        else:
            yield entry_path, entry


def _list_in_item(body: Json, path: JsonPath, item: Json) -> Iterator[PlacedTool]:
    if item.get("type") == "configuration_update" and isinstance(item.get("tools"), dict):
        for change in item["tools"]:
            for entry_path, entry in _list_entries(body, (*path, "tools", change)):
                yield from _unwrap(body, entry_path, entry)
    elif item.get("type") != "mcp_list_tools":  # That only says what a server once had.
        yield from _list_entries(body, (*path, "tools"))

    for block_path, block in list_objects_at(body, (*path, "content")):
        match block:
            case {"type": "tool_addition" | "tool_removal", "tool": dict(tool)}:
                if tool.get("type") != "tool_reference":
                    yield block_path, _read_inner(tool)


def _unwrap(body: Json, path: JsonPath, entry: Json) -> Iterator[PlacedTool]:
    inner = _read_inner(entry)
    if inner.get("type") == "namespace" and "definition" in entry:
        yield from _list_entries(body, (*path, "definition", "tools"))
    else:
        yield path, inner


def _read_inner(entry: Json) -> Json:
    inner = entry.get("definition") or entry.get("reference")
    return inner if isinstance(inner, dict) else entry


def _list_references(body: Json) -> Iterator[PlacedTool]:
    for field in _CHOICE_FIELDS:
        choice = body.get(field)
        if isinstance(choice, dict) and choice.get("type") not in _CHOICE_MODES:
            yield (field,), _as_reference(choice)
    for allowed in _ALLOWED_LISTS:
        for entry_path, entry in list_objects_at(body, allowed):
            yield entry_path, _as_reference(entry)
    for path, _ in list_objects_at(body, ("messages",)):
        for block_path, block in list_objects_at(body, (*path, "content")):
            if find_at(block, ("tool", "type")) == "tool_reference":
                yield block_path, block["tool"]


def _as_reference(choice: Json) -> Json:
    return {"type": "mcp"} if choice.get("type") == "mcp" else choice


def _add_emptied(body: Json, gone: set[JsonPath]) -> set[JsonPath]:
    while True:
        emptied = set()
        for parent, count in Counter(path[:-1] for path in gone).items():
            container = find_at(body, parent)
            if parent and count == _count_members(container):
                emptied.add(_find_leftover(body, parent, container))
        emptied -= gone | {()}
        if not emptied:
            return gone
        gone |= emptied


def _count_members(container: Any) -> int:
    if isinstance(container, dict) and container.get("type") == "configuration_update":
        return len(container.keys() - {"type", "id"})
    return len(container)


def _find_leftover(body: Json, path: JsonPath, container: Any) -> JsonPath:
    """Return the path to remove once the container at this one is empty, or an empty path."""
    holder_type = find_at(body, (*path[:-1], "type"))
    if path[-1] == "properties" or holder_type == "tool_search_output":
        return ()
    if isinstance(container, dict):
        is_update = "configuration_update" in (holder_type, container.get("type"))
        return path if is_update or path[-1] in ("$defs", "definitions") else ()
    if path in _ALLOWED_LISTS:
        return path[:1]
    if len(path) == 1 and path[0] in HISTORY_FIELDS:
        return ()
    if path[-1] == "content" or holder_type in _TOOL_HOLDERS:
        return path[:-2] if path[-2] == "definition" else path[:-1]
    return path
