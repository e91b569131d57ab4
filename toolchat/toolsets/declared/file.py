"""Reads a JSON file of tool definitions. Everything here blocks."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from toolchat.config.document import Document
from toolchat.config.text_files import read_user_text
from toolchat.core.errors import ConfigError
from toolchat.core.tools import ToolSpec
from toolchat.dialects.foreign.declarations import (
    DeclarationError,
    is_defined_by_provider,
    is_provider_tool,
    read_declaration,
)
from toolchat.dialects.limits import MAX_NESTING, is_too_deep
from toolchat.dialects.schemas.basics import omit
from toolchat.toolsets.declared.loaded import ToolFile
from toolchat.toolsets.declared.toolset import prepare_tool
from toolchat.util.text import one_line, to_json

MAX_FILE_BYTES = 5_000_000
MAX_TOOLS = 2000
_MAX_NAME_CHARS = 80

_NAME_FIELD = re.compile(r'"name"\s*:\s*"(?P<name>[^"\n]*)"')


def read_tool_file(path: Path) -> ToolFile:
    """Read the tools in their order, or raise ConfigError for the first fault."""
    text = _read_text(path)
    lines = _find_lines(text)
    tools: dict[str, ToolSpec] = {}
    left_out = []
    for place, entry, namespace in _list_entries(path, text):
        if is_provider_tool(entry):
            left_out.append(one_line(entry["type"], _MAX_NAME_CHARS))
            continue
        try:
            spec = _read_entry(entry, namespace)
        except DeclarationError as error:
            raise ConfigError(f"{path}, {place}: {error}.") from None
        if spec.sent_name in tools:
            name = one_line(spec.name, _MAX_NAME_CHARS)
            raise ConfigError(f"{path}, {place}: an earlier tool is named {name} too.")
        if len(tools) == MAX_TOOLS:
            raise ConfigError(f"{path} is past the limit of {MAX_TOOLS:,} tools.")
        tools[spec.sent_name] = replace(spec, file=str(path), line=lines.get(spec.short_name, 1))

    prepared = [prepare_tool(spec) for spec in tools.values()]
    warnings = [
        f"{path.name}: {each.name}: {mend}." for each in prepared for mend in each.schema_mends
    ]
    warnings += [
        f"{path.name}: {each.name} is defined by Anthropic, so other APIs get only its name."
        for each in prepared
        if is_defined_by_provider(each)
    ]
    if left_out:
        kinds = one_line(", ".join(dict.fromkeys(left_out)), 300)
        warnings.append(
            f"{path.name}: left out {kinds}. Only the types function and custom can be declared, "
            "since a provider runs its own tools past the gate. --request sends any."
        )
    return ToolFile(path, prepared, warnings, text)


def _read_text(path: Path) -> str:
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise ConfigError(f"{path} is past the limit of {MAX_FILE_BYTES // 10**6} MB.")
    return read_user_text(path)


def _list_entries(path: Path, text: str) -> Iterator[tuple[str, Any, Any]]:
    """Yield each entry with its place in words, and the namespace's entry that holds it, if any."""
    for number, entry in enumerate(_parse_array(path, text), start=1):
        match entry:
            case {"type": "namespace", "name": str(), "tools": list(members)}:
                for inner_number, member in enumerate(members, start=1):
                    yield f"tool {inner_number} of entry {number}", member, entry
            case _:
                yield f"entry {number}", entry, None


def _parse_array(path: Path, text: str) -> list[Any]:
    data = Document(path, text, "JSON").data
    match data:
        case {"tools": entries} | {"result": {"tools": entries}}:
            pass
        case {"name": str()} | {"function": dict()} if "version" not in data:  # No package.json.
            entries = [data]
        case _:
            entries = data
    if not isinstance(entries, list):
        is_for_mcp = isinstance(data, dict) and data.keys() & {"mcpServers", "servers"}
        advice = " Give a file of MCP servers with --mcp." if is_for_mcp else ""
        raise ConfigError(
            f'{path} must hold an array of tool definitions, or an object with one under "tools".'
            + advice
        )
    if is_too_deep(entries):
        raise ConfigError(f"{path} is nested past the limit of {MAX_NESTING} levels.")
    try:
        json.dumps(entries, allow_nan=False)
    except ValueError:
        raise ConfigError(f"{path} holds NaN or Infinity, which JSON cannot send.") from None
    repaired: list[Any] = json.loads(to_json(entries))  # Half a surrogate pair cannot be sent.
    return repaired


def _read_entry(entry: Any, namespace: Any) -> ToolSpec:
    if isinstance(entry, dict):
        entry = omit(entry, "defer_loading")
    if namespace is None:
        return read_declaration(entry)
    description = str(namespace.get("description") or "")
    return read_declaration(entry, namespace["name"], description)


def _find_lines(text: str) -> dict[str, int]:
    """Find where each name is first given, since the parser keeps no positions."""
    lines: dict[str, int] = {}
    for number, line in enumerate(text.split("\n"), start=1):
        for match in _NAME_FIELD.finditer(line):
            lines.setdefault(match["name"], number)
    return lines
