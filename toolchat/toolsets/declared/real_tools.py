"""Finds the plugin or MCP tool that could answer the calls of a declared tool."""

from collections.abc import Sequence

from toolchat.core.tools import Namespace, ToolSpec

# Claude Code and codex put this before the name of an MCP tool's server.
_MCP_PREFIX = "mcp__"


def find_real_tool(declared: ToolSpec, namespaces: Sequence[Namespace]) -> ToolSpec | None:
    """Go by the whole name, or else by a short name that only one of the user's tools has.

    A shipped tool needs its whole name, since a program's `search` is hardly `fs.search`.
    """
    same_short_name = []
    for namespace in namespaces:
        if namespace.kind == "declared":
            continue
        for spec in namespace.tools:
            if has_same_name(declared, spec) or _is_prefixed_name(declared, spec):
                return spec
            short_names = (spec.short_name, (spec.listed or {}).get("name"))
            if declared.name in short_names and namespace.kind != "shipped":
                same_short_name.append(spec)
    return same_short_name[0] if len(same_short_name) == 1 else None


def has_same_name(declared: ToolSpec, spec: ToolSpec) -> bool:
    return declared.name == spec.name or declared.sent_name == spec.sent_name


def _is_prefixed_name(declared: ToolSpec, spec: ToolSpec) -> bool:
    return spec.listed is not None and declared.sent_name == _MCP_PREFIX + spec.sent_name
