"""A tool's definition as an MCP server lists it."""

from collections.abc import Mapping

from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.writing.definitions import describe_function
from toolchat.sdk.api import Effect

_ANNOTATIONS: Mapping[Effect, Json] = {
    "read": {"readOnlyHint": True},
    "write": {"readOnlyHint": False, "destructiveHint": False},
    "irreversible": {"readOnlyHint": False, "destructiveHint": True},
}


def define_for_mcp(spec: ToolSpec) -> Json:
    if spec.declaration and spec.declaration.is_in("mcp"):
        return spec.declaration.content
    return {
        "name": spec.sent_name,
        "description": describe_function(spec),
        "inputSchema": spec.checked_parameters,
        "annotations": _ANNOTATIONS[spec.effect],
    }
