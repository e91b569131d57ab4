"""Makes the toolset for each kind of source. Those of MCP are imported only for a server."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from toolchat.config.schema import McpServer, UnusableServer
from toolchat.toolsets.declared.loaded import FileToolset, ToolFile
from toolchat.toolsets.discovery import Source
from toolchat.toolsets.entry import LoadableToolset
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.plugins.folder import Plugin
from toolchat.toolsets.plugins.host import HostPool
from toolchat.toolsets.plugins.imports import ImportHandler
from toolchat.toolsets.plugins.toolset import PluginToolset
from toolchat.toolsets.unusable import UnusableToolset

if TYPE_CHECKING:
    from toolchat.toolsets.server_saves import ServerSaves


class ToolsetFactory:
    """Owns the hosts that the plugins share."""

    def __init__(
        self,
        environment: ToolEnvironment,
        on_import: ImportHandler,
        on_change: Callable[[], None],
    ) -> None:
        """`on_change` hears that an MCP server's tools or state have changed."""
        self._environment = environment
        self._hosts = HostPool(environment, on_import)
        self._on_change = on_change

    def create(self, name: str, source: Source) -> LoadableToolset:
        """Start nothing yet. For an MCP server, `prepare_server` must have been called."""
        origin = source.origin
        if isinstance(origin, UnusableServer):
            return UnusableToolset(name, origin)
        if isinstance(origin, ToolFile):
            return FileToolset(name, origin)
        environment = source.runtime.apply(self._environment)
        if isinstance(origin, Plugin):
            return PluginToolset(origin, self._hosts.assign(origin, environment), environment.log)

        from toolchat.toolsets.mcp.toolset import McpToolset

        return McpToolset(name, origin, environment, self._on_change)

    async def close(self) -> None:
        await self._hosts.close()


def prepare_server(
    server: McpServer, workspace: Path | None, earlier: "ServerSaves | None"
) -> "ServerSaves | None":
    """Import what a server needs, and read its files if it runs on this machine. This blocks."""
    import_module("toolchat.toolsets.mcp.toolset")
    if workspace is None or not server.command:
        return None

    from toolchat.toolsets.server_code import ServerCodeFinder
    from toolchat.toolsets.server_saves import ServerSaves

    try:
        return ServerSaves(ServerCodeFinder(workspace).find(server), workspace, earlier)
    except OSError:  # Starting the server will say what is wrong with its paths.
        return None
