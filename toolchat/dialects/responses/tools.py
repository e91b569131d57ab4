"""Writes tools, their namespaces and the choice among them, for Responses."""

from dataclasses import asdict

from toolchat.core.names import flat_name, namespace_of
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.responses.reserved import RESERVED_NAMESPACES
from toolchat.dialects.writing.definitions import function_fields, is_sent_as_custom, tool_type
from toolchat.dialects.writing.request import Request

MAX_NAMESPACE_DESCRIPTION_CHARS = 1024


def is_sent_in_namespace(tool: str, request: Request) -> bool:
    if not request.profile.namespaces or _is_named_by_controls(tool, request):
        return False
    namespace = namespace_of(tool)
    return namespace == flat_name(namespace) and namespace not in RESERVED_NAMESPACES


def _is_in_namespace(spec: ToolSpec, request: Request) -> bool:
    if spec.declaration is None:
        return is_sent_in_namespace(spec.name, request)
    return bool(spec.declaration.namespace) and not _is_named_by_controls(spec.name, request)


def _is_named_by_controls(tool: str, request: Request) -> bool:
    """A tool that `tool_choice` names has to be at the top level."""
    controls = request.controls
    return tool == controls.choice.tool or tool in (controls.allowed or ())


def map_bare_names(request: Request) -> dict[str, str]:
    """Give the namespace for each name that only a tool in a namespace is sent under."""
    namespaces: dict[str, str] = {}
    top_level = set()
    for spec in request.tools:
        if _is_in_namespace(spec, request):
            namespace = _write_empty_namespace(spec, request)["name"]
            namespaces.setdefault(flat_name(spec.short_name), namespace)
        else:
            top_level.add(spec.sent_name)
    return {name: namespace for name, namespace in namespaces.items() if name not in top_level}


def write_tools(request: Request) -> list[Json]:
    """Write the list of tools. A namespace stands where its first tool would."""
    tools = []
    namespaces: dict[str, Json] = {}
    for spec in request.tools:
        tool = write_tool(spec, request)
        if not _is_in_namespace(spec, request):
            tools.append(tool)
            continue
        empty = _write_empty_namespace(spec, request)
        if empty["name"] not in namespaces:
            namespaces[empty["name"]] = empty
            tools.append(empty)
        namespaces[empty["name"]]["tools"].append(tool)

    if request.deferred:
        tools.append({"type": "tool_search"})
    return tools


def write_tool(spec: ToolSpec, request: Request) -> Json:
    is_in_namespace = _is_in_namespace(spec, request)
    declared = spec.declaration
    if declared and declared.form == "responses" and (is_in_namespace or not declared.namespace):
        return declared.content
    name = flat_name(spec.short_name) if is_in_namespace else spec.sent_name
    tool: Json = {"type": tool_type(spec, request.profile), "name": name}
    if is_sent_as_custom(spec, request.profile):
        tool["description"] = spec.full_description
        tool["format"] = _write_input_format(spec)
    else:
        # If `strict` is left out, the server tries to be strict.
        tool["strict"] = False
        tool |= function_fields(spec, request.profile)

    if spec.name in request.deferred:
        tool["defer_loading"] = True
    return tool


def write_tool_choice(request: Request) -> Json | str:
    forced = request.forced_tool
    if forced is not None:
        return _refer_to(forced, request)

    mode = request.controls.choice.mode
    allowed = request.allowed_tools
    if allowed is None:
        return mode
    references = [_refer_to(spec, request) for spec in allowed]
    return {"type": "allowed_tools", "mode": mode, "tools": references}


def _refer_to(spec: ToolSpec, request: Request) -> Json:
    return {"type": write_tool(spec, request)["type"], "name": spec.sent_name}


def _write_input_format(spec: ToolSpec) -> Json:
    if spec.grammar is None:
        return {"type": "text"}
    return {"type": "grammar", **asdict(spec.grammar)}


def _write_empty_namespace(spec: ToolSpec, request: Request) -> Json:
    name = spec.namespace
    description = request.namespace_descriptions.get(name)
    if spec.declaration:
        name = spec.declaration.namespace
        description = spec.declaration.namespace_description
    description = description or f"The {name} tools."
    return {
        "type": "namespace",
        "name": name,
        "description": description[:MAX_NAMESPACE_DESCRIPTION_CHARS],
        "tools": [],
    }
