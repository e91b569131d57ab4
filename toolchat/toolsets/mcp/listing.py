"""Reads a server's tools, and describes them as toolchat's own."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

import mcp
from mcp.types import Tool

from toolchat.config.schema import McpServer
from toolchat.core.tools import Namespace, ToolSpec
from toolchat.dialects.limits import is_too_deep
from toolchat.dialects.schemas import simplify
from toolchat.sdk.api import Effect
from toolchat.util.text import repair_surrogates

MAX_PAGES = 100


@dataclass(frozen=True)
class RemoteTool:
    spec: ToolSpec
    remote_name: str
    """The server knows the tool by this name, which a provider might refuse."""


async def list_tools(
    client: mcp.Client,
    namespace: Namespace,
    config: McpServer,
) -> dict[str, RemoteTool]:
    """Return the server's tools by their names in toolchat."""
    tools: dict[str, RemoteTool] = {}
    for tool in await _fetch_pages(client):
        if is_too_deep(tool.input_schema):
            continue
        safe_name = re.sub(r"[^A-Za-z0-9_-]", "_", tool.name)
        name = f"{namespace.name}.{safe_name}"
        while name in tools:
            name += "_"
        spec = ToolSpec(
            name=name,
            description=repair_surrogates(tool.description or ""),
            parameters=simplify(tool.input_schema),
            effect=_find_effect(tool.name, config),
            timeout=config.timeout,
            file=namespace.source,
        )
        tools[name] = RemoteTool(spec, tool.name)
    return tools


async def _fetch_pages(client: mcp.Client) -> list[Tool]:
    tools = []
    cursor = None
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor, cache_mode="refresh")
        tools += page.tools
        cursor = page.next_cursor
        if not cursor:
            break
    return tools


def _find_effect(remote_name: str, config: McpServer) -> Effect:
    """Take the user's last pattern that matches. The server's own hints are only claims."""
    for pattern, effect in reversed(config.effects.items()):
        if fnmatchcase(remote_name, pattern):
            return effect
    return "irreversible"
