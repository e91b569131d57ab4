"""Reads a server's tools, and describes them as toolchat's own."""

import asyncio
import hashlib
import json
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import mcp
from mcp.client import MCPMessage, SendNext

from toolchat.config.schema import McpServer
from toolchat.core.tools import Json, Namespace, ToolSpec
from toolchat.dialects.limits import is_too_deep
from toolchat.dialects.schemas.basics import omit
from toolchat.sdk.api import Effect
from toolchat.toolsets.schemas import UnusableSchemaError, mend_schema
from toolchat.util.text import one_line, repair_surrogates

MAX_PAGES = 100
MAX_PROBLEMS_NAMED = 10

_AS_LISTED = "toolchat/as-listed"


@dataclass(frozen=True)
class RemoteTool:
    spec: ToolSpec
    remote_name: str
    """The server knows the tool by this name, which a provider might refuse."""


@dataclass(frozen=True)
class Listing:
    tools: dict[str, RemoteTool] = field(default_factory=dict)
    """The keys are the tools' names in toolchat."""
    problems: list[str] = field(default_factory=list)
    """Each names a tool that was left out, and says why."""
    unmatched: list[str] = field(default_factory=list)
    """These patterns of `enabled_tools` match no tool."""

    def describe_problems(self) -> str:
        named = self.problems[:MAX_PROBLEMS_NAMED]
        if len(self.problems) > len(named):
            named.append(f"and {len(self.problems) - len(named):,} more")
        return "; ".join(named)


async def shield_listing(message: MCPMessage[Any], call_next: SendNext) -> Json:
    """Client middleware that keeps one odd tool from failing the library's check of the list.

    The library gets tools that it accepts, and the list as it came is kept in `_meta`.
    """
    result = await call_next(message)
    if message.method != "tools/list":
        return result
    entries = result.get("tools") or []
    if not isinstance(entries, list):
        return result
    tools = [_make_acceptable(entry) for entry in entries if _has_name(entry)]
    return result | {"tools": tools, "_meta": {_AS_LISTED: entries}}


def _has_name(entry: object) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("name"), str) and bool(entry["name"])


def _make_acceptable(entry: Json) -> Json:
    """Keep the schema's properties, where the library looks for arguments to send as headers."""
    schema = entry.get("inputSchema")
    if not isinstance(schema, dict) or is_too_deep(schema):
        schema = {}
    properties = schema.get("properties")
    if not isinstance(properties, dict):
        properties = {}
    acceptable = omit(schema, "$schema", "required") | {
        "type": "object",
        "properties": {name: each for name, each in properties.items() if isinstance(each, dict)},
    }
    return {"name": entry["name"], "inputSchema": acceptable}


async def list_tools(client: mcp.Client, namespace: Namespace, config: McpServer) -> Listing:
    """The client must have `shield_listing` as middleware."""
    entries = []
    accepted_names = set()
    cursor = None
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor, cache_mode="refresh")
        entries += (page.meta or {})[_AS_LISTED]
        accepted_names |= {tool.name for tool in page.tools}
        cursor = page.next_cursor
        if not cursor:
            break
    return await asyncio.to_thread(_describe_all, entries, accepted_names, namespace, config)


def _describe_all(
    entries: list[Any],
    accepted_names: set[str],
    namespace: Namespace,
    config: McpServer,
) -> Listing:
    names = [entry["name"] for entry in entries if _has_name(entry)]
    unmatched = [
        pattern
        for pattern in config.enabled_tools or ()
        if not any(fnmatchcase(name, pattern) for name in names)
    ]
    listing = Listing(unmatched=unmatched)
    for position, entry in enumerate(entries, start=1):
        if not _has_name(entry):
            listing.problems.append(f"its tool number {position} is left out: it has no name")
            continue
        if not _is_wanted(entry["name"], config):
            continue
        safe_name = re.sub(r"[^A-Za-z0-9_-]", "_", entry["name"])
        name = f"{namespace.name}.{safe_name}"
        while name in listing.tools:
            name += "_"
        try:
            # The protocol has a client drop such a tool, which the library does in silence.
            if entry["name"] not in accepted_names:
                raise UnusableSchemaError("its schema has an invalid x-mcp-header")
            spec = _describe(entry, name, namespace, config)
        except UnusableSchemaError as error:
            listing.problems.append(f"{one_line(name, 100)} is left out: {error}")
        else:
            listing.tools[name] = RemoteTool(spec, entry["name"])
    return listing


def _is_wanted(remote_name: str, config: McpServer) -> bool:
    def is_among(patterns: list[str]) -> bool:
        return any(fnmatchcase(remote_name, pattern) for pattern in patterns)

    if is_among(config.disabled_tools):
        return False
    return config.enabled_tools is None or is_among(config.enabled_tools)


def _describe(entry: Json, name: str, namespace: Namespace, config: McpServer) -> ToolSpec:
    schema = mend_schema(entry.get("inputSchema"))
    description = entry.get("description")
    annotations = entry.get("annotations")
    hints = annotations if isinstance(annotations, dict) else {}
    effect = _find_effect(entry["name"], config)
    return ToolSpec(
        name=name,
        description=repair_surrogates(description) if isinstance(description, str) else "",
        parameters=schema.sent,
        exact_parameters=schema.exact,
        schema_mends=schema.mends,
        effect=effect or "irreversible",
        effect_source="declared" if effect else "assumed",
        server_identity=_identify(config),
        timeout=config.timeout,
        listed=entry,
        hinted_effect=_read_hinted_effect(hints),
        is_hinted_idempotent=hints.get("idempotentHint") is True,
        file=namespace.source,
    )


def _find_effect(remote_name: str, config: McpServer) -> Effect | None:
    """Take the user's last pattern that matches. The server's own hints are only claims."""
    for pattern, effect in reversed(config.effects.items()):
        if fnmatchcase(remote_name, pattern):
            return effect
    return None


def _identify(config: McpServer) -> str:
    """Variables and headers are left out, since the keys in them are renewed."""
    launch = json.dumps([config.command, config.args, config.cwd, config.url])
    return hashlib.sha256(launch.encode()).hexdigest()[:24]


def _read_hinted_effect(hints: Json) -> Effect | None:
    # The protocol gives destructiveHint no meaning on a tool that only reads.
    if hints.get("readOnlyHint") is True:
        return "read"
    if hints.get("destructiveHint") is False:
        return "write"
    if hints.get("destructiveHint") is True or hints.get("readOnlyHint") is False:
        return "irreversible"
    return None
