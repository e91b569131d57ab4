"""Works out which plugin or MCP server each namespace comes from."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from toolchat.config.schema import McpServer, UnusableServer
from toolchat.toolsets.declared.loaded import ToolFile, name_files
from toolchat.toolsets.environment import Runtime
from toolchat.toolsets.plugins.folder import FileStamp, Plugin, PluginFolder


@dataclass(frozen=True)
class Wanted:
    """Where the user wants tools to come from, at one moment."""

    folders: Sequence[PluginFolder]
    """A later folder wins over an earlier one."""
    servers: Mapping[str, McpServer | UnusableServer] = field(default_factory=dict)
    """A server wins over a plugin."""
    runtime: Runtime = field(default_factory=Runtime)
    workspace: Path | None = None
    """A server starts again when a file in here that its command names is saved."""
    found_servers: Collection[str] = ()
    """These come from files for other programs, so they win only over a shipped plugin."""
    tool_files: Sequence[ToolFile] = ()


@dataclass(frozen=True)
class Source:
    """Where one namespace comes from, at one moment. It is loaded again when this differs."""

    origin: Plugin | McpServer | UnusableServer | ToolFile
    runtime: Runtime
    stamps: list[FileStamp] = field(default_factory=list)

    @property
    def imports_project(self) -> bool:
        if not isinstance(self.origin, Plugin):
            return False
        return bool(self.origin.folder.only_file) or self.runtime.python is not None


@dataclass(frozen=True)
class Discovery:
    """All that is installed."""

    sources: dict[str, Source]
    clashes: list[str]
    """Each sentence says that a source has taken another's name, or has left tools out."""
    code_folders: list[Path]
    """These folders hold the plugins' source files, with links followed."""
    workspace: Path | None = None


def discover(wanted: Wanted) -> Discovery:
    """Scan the disk."""
    plugins: dict[str, Plugin] = {}
    clashes = []
    for folder in wanted.folders:
        for plugin in folder.find_plugins():
            earlier = plugins.get(plugin.name)
            if earlier is None or earlier.path == plugin.path:
                plugins[plugin.name] = replace(plugin, rival=earlier.rival if earlier else None)
            elif earlier.folder.only_file and folder.only_file:
                plugins[plugin.name] = replace(plugin, rival=earlier.path)
            else:
                clashes.append(
                    f"{plugin.path} replaces {earlier.path} as the namespace {plugin.name}."
                )
                plugins[plugin.name] = plugin

    enabled_servers = {
        name_namespace(name): server
        for name, server in wanted.servers.items()
        if isinstance(server, UnusableServer) or not server.disabled
    }
    for name in [name for name in enabled_servers if name in plugins]:
        if name in wanted.found_servers and not plugins[name].folder.shipped:
            del enabled_servers[name]
            clashes.append(f"{plugins[name].path} replaces the workspace's MCP server {name}.")
        else:
            replaced = plugins.pop(name)
            clashes.append(f"The MCP server {name} replaces {replaced.path}.")

    sources = {}
    files: set[Path] = set()
    for name, plugin in plugins.items():
        stamps = plugin.stamp_files()
        runtime = Runtime() if plugin.folder.shipped else wanted.runtime
        sources[name] = Source(plugin, runtime, stamps)
        if not plugin.folder.only_file:  # Its folder may be the whole workspace.
            files.update(stamp.path for stamp in stamps)
    server_runtime = replace(wanted.runtime, python=None, plugins_python=wanted.runtime.python)
    for name, server in enabled_servers.items():
        sources[name] = Source(server, server_runtime)
    for name, file in name_files(wanted.tool_files, clashes).items():
        sources[name] = Source(file, Runtime())
        clashes += file.warnings

    code_folders = {file.resolve().parent for file in files}
    return Discovery(sources, clashes, sorted(code_folders), wanted.workspace)


def name_namespace(server_name: str) -> str:
    """Make a namespace's name out of whatever a config file calls a server."""
    name = re.sub(r"[^A-Za-z0-9-]+", "_", server_name).strip("_")
    if name[:1].isalpha():
        return name
    return f"mcp{name}"
