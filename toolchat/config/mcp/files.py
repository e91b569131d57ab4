"""Finds the servers in a file of Claude Code, Claude Desktop, Cursor, VS Code or codex.

Everything here blocks on the disk.
"""

import os
import stat
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from toolchat.config.document import Document
from toolchat.config.mcp.entry import (
    CLAUDE_DESKTOP,
    CODEX,
    STANDARD,
    VS_CODE,
    Entries,
    Entry,
    Input,
    Origin,
)
from toolchat.config.mcp.spellings import read_entry
from toolchat.config.schema import McpServer
from toolchat.config.text_files import read_user_text
from toolchat.core.errors import ConfigError
from toolchat.core.tools import Json

# Claude Code keeps much else in `~/.claude.json`.
MAX_FILE_BYTES = 20_000_000
MAX_SERVERS = 200

# These are the ways to a table of servers. The first that a file has is taken.
_TABLES = {
    ("mcpServers",): STANDARD,
    ("mcp_servers",): CODEX,
    ("servers",): VS_CODE,
    ("mcp", "servers"): VS_CODE,
    ("mcp.servers",): VS_CODE,
    ("settings", "mcp", "servers"): VS_CODE,
}
_EDITOR_FOLDERS = (".vscode", ".cursor")


class NoServersError(ConfigError):
    """The file is well-formed, but has no table of servers."""


def read_mcp_text(path: Path) -> str:
    """Refuse what could take for ever to read, such as a link to a device."""
    with suppress(OSError):  # Reading meets it again, and names the cause.
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ConfigError(f"{path} is not a regular file.")
        if status.st_size > MAX_FILE_BYTES:
            raise ConfigError(f"{path} is past the limit of {MAX_FILE_BYTES // 10**6} MB.")
    return read_user_text(path)


def parse_mcp_file(path: Path, text: str, workspace: Path, home: Path) -> Entries:
    """Raise ConfigError only for a mistake of the whole file."""
    document = Document(path, text, "TOML" if path.suffix.lower() == ".toml" else "JSON")
    tables = [at for at in _TABLES if isinstance(_dig(document.data, *at), dict)]
    at = tables[0] if tables else None
    if at is None and _holds_only_entries(document.data):
        at = ()
    origin = _read_origin(document, at or (), workspace, home)

    entries = {} if at is None else _read_table(document, at, origin)
    projects = _dig(document.data, "projects")
    if isinstance(projects, dict) and path.name.endswith("claude.json"):
        return _add_project_servers(document, entries, origin)
    if at is None:
        raise NoServersError(
            f'{path} has no MCP servers: it needs a table "mcpServers", "servers" or "mcp_servers".'
        )
    return entries


def _dig(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _list_objects(data: object) -> list[Json]:
    return [each for each in data if isinstance(each, dict)] if isinstance(data, list) else []


def _holds_only_entries(data: object) -> bool:
    """The `.mcp.json` of a Claude Code plugin has nothing around its entries."""
    if not data or not isinstance(data, dict):
        return False
    return all(_dig(each, "command") or _dig(each, "url") for each in data.values())


def _read_table(document: Document, at: tuple[str, ...], origin: Origin) -> Entries:
    table = _dig(document.data, *at)
    if len(table) > MAX_SERVERS:
        raise document.error_at(at, f"it is past the limit of {MAX_SERVERS} servers")
    return {name: read_entry(document, [*at, name], each, origin) for name, each in table.items()}


def _add_project_servers(document: Document, entries: Entries, origin: Origin) -> Entries:
    """Claude Code keeps a project's own servers under its folder, or its repository's."""
    lineage = (origin.folder, *origin.folder.parents)
    repository = next((each for each in lineage if os.path.lexists(each / ".git")), origin.folder)
    for folder in dict.fromkeys((repository, origin.folder)):
        at = ("projects", str(folder))
        if isinstance(_dig(document.data, *at, "mcpServers"), dict):
            entries |= _read_table(document, (*at, "mcpServers"), origin)
        disabled = _dig(document.data, *at, "disabledMcpServers")
        if isinstance(disabled, list):
            off = Entry(McpServer(disabled=True), origin)
            entries |= {name: off for name in entries if name in disabled}
    return entries


def _read_origin(document: Document, at: tuple[str, ...], workspace: Path, home: Path) -> Origin:
    path = document.path
    syntax = _TABLES.get(at, STANDARD)
    if path.name == "claude_desktop_config.json":
        syntax = CLAUDE_DESKTOP

    named_projects = _read_project_folders(document)
    project = next(iter(named_projects.values()), workspace)
    if path.parent.name in _EDITOR_FOLDERS and path.parent.parent != home:
        project = path.parent.parent
    inputs = map(_read_input, _list_objects(_dig(document.data, *at[:-1], "inputs")))
    origin = Origin(
        label=str(path),
        folder=workspace,
        project=project,
        syntax=syntax,
        inputs={each.id: each for each in inputs},
        named_projects=named_projects,
    )
    return replace(origin, folder=project) if syntax is VS_CODE else origin


def _read_project_folders(document: Document) -> dict[str, Path]:
    """A `.code-workspace` file lists folders from where it lies."""
    folders = {}
    for each in _list_objects(_dig(document.data, "folders")):
        folder = Path(os.path.normpath(document.path.parent / str(each.get("path", ""))))
        folders[str(each.get("name") or folder.name)] = folder
    return folders


def _read_input(written: Json) -> Input:
    """An input only words a question, so a part of it that is amiss is left out."""
    options = written.get("options")
    if not isinstance(options, list):
        options = []
    default = written.get("default")
    return Input(
        id=str(written.get("id")),
        description=str(written.get("description") or ""),
        password=bool(written.get("password")),
        default=None if default is None else str(default),
        options=[str(each.get("value") if isinstance(each, dict) else each) for each in options],
    )
