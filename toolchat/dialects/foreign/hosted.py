"""Finds all in a body that would make the provider run something, or change what it stores."""

from collections.abc import Callable
from dataclasses import dataclass

from toolchat.core.tools import Json
from toolchat.dialects.foreign.tool_places import add_dependents, list_tools, name_tool
from toolchat.dialects.paths import JsonPath, find_at, list_objects_at, remove_at

# Gateways pass one API's fields to another, so all of these go whatever the API.
_HOSTED_FIELDS = (
    "mcp_servers",
    "container",
    "web_search_options",
    "search_parameters",  # xAI
    "enable_search",  # Alibaba
    "data_sources",  # Azure
    "compound_custom",  # Groq
    "plugins",  # OpenRouter
    # What the server stores under these can have tools of its own.
    "prompt",
    "preset",
    # With these, the server adds to a conversation, or works on after the request is cancelled.
    "conversation",
    "background",
    "background_options",
)
_FUNCTION_FIELDS = ("function", "name", "parameters", "input_schema")
_APPROVAL_ITEMS = ("mcp_approval_request", "mcp_approval_response")
# OpenRouter searches the web for a model whose name ends so.
_SEARCH_SUFFIX = ":online"


@dataclass(frozen=True)
class Stripped:
    """A body that makes the provider run nothing."""

    body: Json
    names: list[str]
    removed: set[JsonPath]
    """These paths lead into the body as it was."""


def strip_hosted(body: Json, is_harmless: Callable[[Json], bool]) -> Stripped:
    """Keep only the tools that `is_harmless` knows, so that a new kind of hosted tool goes too."""
    hosted: dict[JsonPath, str] = {}
    callers = []
    for path, entry in list_tools(body):
        if is_harmless(entry):
            callers += _list_hosted_callers(body, path)
        else:
            hosted[path] = _describe(entry)
    for field in _HOSTED_FIELDS:
        if body.get(field) not in (None, False, []):
            hosted[field,] = field
    for path, item in list_objects_at(body, ("input",)):
        if item.get("type") in _APPROVAL_ITEMS:
            hosted[path] = item["type"]

    removed = add_dependents(body, [*hosted, *callers]) if hosted else set()
    stripped = dict(remove_at(body, removed))
    names = list(dict.fromkeys(hosted.values()))
    model = body.get("model")
    if isinstance(model, str) and _SEARCH_SUFFIX in model:
        stripped["model"] = model.replace(_SEARCH_SUFFIX, "")
        names.append(_SEARCH_SUFFIX)
    return Stripped(stripped, names, removed)


def is_function(entry: Json) -> bool:
    """Say whether an entry of `tools` is the program's own. Gemini's hosted ones have no type."""
    if not isinstance(entry.get("type"), str):
        return not entry or any(key in entry for key in _FUNCTION_FIELDS)
    return entry["type"] in ("function", "custom")


def _list_hosted_callers(body: Json, tool: JsonPath) -> list[JsonPath]:
    """A server refuses a tool that may be called by code which it is no longer to run."""
    path = (*tool, "allowed_callers")
    callers = find_at(body, path)
    if not isinstance(callers, list):
        return []
    return [(*path, at) for at, caller in enumerate(callers) if caller != "direct"]


def _describe(entry: Json) -> str:
    label = entry.get("server_label") or entry.get("mcp_server_name")
    return f"{entry.get('type')} ({label})" if isinstance(label, str) else name_tool(entry)
