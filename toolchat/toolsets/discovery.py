"""Works out which plugin or MCP server each namespace comes from."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from toolchat.config.schema import McpServer
from toolchat.toolsets.plugins.folder import FileStamp, Plugin, PluginFolder

# A namespace is loaded again when this differs: a plugin's files, or a server's entry.
Version = list[FileStamp] | McpServer


@dataclass(frozen=True)
class Source:
    """Where one namespace comes from, at one moment."""

    origin: Plugin | McpServer
    version: Version


@dataclass(frozen=True)
class Discovery:
    """All that is installed."""

    sources: dict[str, Source]
    clashes: list[str]
    """Each of these sentences says that one source has taken the name of another."""
    code_folders: list[Path]
    """These folders hold the plugins' source files, with links followed."""


def discover(folders: Sequence[PluginFolder], servers: Mapping[str, McpServer]) -> Discovery:
    """Scan the disk. A later folder wins over an earlier one, and a server over a plugin."""
    plugins: dict[str, Plugin] = {}
    clashes = []
    for folder in folders:
        for plugin in folder.find_plugins():
            earlier = plugins.get(plugin.name)
            if earlier is not None and earlier.path != plugin.path:
                clashes.append(
                    f"{plugin.path} replaces {earlier.path} as the namespace {plugin.name}."
                )
            plugins[plugin.name] = plugin

    enabled_servers = {
        _name_namespace(name): server for name, server in servers.items() if not server.disabled
    }
    for name in enabled_servers:
        if name in plugins:
            replaced = plugins.pop(name)
            clashes.append(f"The MCP server {name} replaces {replaced.path}.")

    sources = {}
    files: set[Path] = set()
    for name, plugin in plugins.items():
        stamps = plugin.stamp_files()
        sources[name] = Source(plugin, stamps)
        files.update(stamp.path for stamp in stamps)
    for name, server in enabled_servers.items():
        sources[name] = Source(server, server)

    code_folders = {file.resolve().parent for file in files}
    return Discovery(sources, clashes, sorted(code_folders))


def _name_namespace(server_name: str) -> str:
    """Make a namespace's name out of whatever a config file calls a server."""
    name = re.sub(r"[^A-Za-z0-9-]+", "_", server_name).strip("_")
    if name[:1].isalpha():
        return name
    return f"mcp{name}"
