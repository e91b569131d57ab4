"""Every installed namespace, loaded in the background and reloaded when it is saved."""

import asyncio
import re
from collections.abc import Callable, Coroutine
from importlib import import_module
from pathlib import Path
from typing import Any

from toolchat.config.schema import McpServer
from toolchat.specs import ToolSpec, dotted_name, flat_name
from toolchat.toolbox.namespace import Namespace
from toolchat.toolbox.plugins import Folder, PluginHost
from toolchat.toolbox.process import Launch

MOST_HOSTS = 8
"""A plugin has a process to itself up to this many; past it they share, to bound memory."""


class Catalog:
    def __init__(self, launch: Launch, notify: Callable[[str], None]) -> None:
        self.namespaces: dict[str, Namespace] = {}
        self._launch, self._notify = launch, notify
        self._shipped_host = PluginHost(launch)
        self._hosts = [PluginHost(launch) for _ in range(MOST_HOSTS)]
        self._versions: dict[str, object] = {}
        self._servers: dict[str, tuple[McpServer, Any]] = {}
        self._loading: dict[str, asyncio.Task[None]] = {}
        self._clashes: set[str] = set()

    @property
    def tools(self) -> list[ToolSpec]:
        """In an order that does not depend on which plugin loaded first."""
        return [spec for _, space in sorted(self.namespaces.items()) for spec in space.tools]

    @property
    def still_loading(self) -> list[str]:
        return [name for name, task in self._loading.items() if not task.done()]

    async def wait(self, seconds: float | None = None) -> None:
        if pending := [self._loading[name] for name in self.still_loading]:
            await asyncio.wait(pending, timeout=seconds)

    async def sync(self, folders: list[Folder], servers: dict[str, McpServer]) -> list[str]:
        """Start loading what is new or changed, drop what is gone, and name both. No call may be running."""
        servers = {_server_namespace(name): each for name, each in servers.items() if not each.disabled}
        found = self._discover(folders, servers)
        versions: dict[str, object] = {name: folder.version(path) for name, (path, folder) in found.items()}
        versions |= servers
        changed = [name for name in {**self._versions, **versions} if self._versions.get(name) != versions.get(name)]
        self._versions = versions
        for name in changed:
            await self._drop(name)
            if name in found:
                self._add_plugin(name, *found[name])
            elif name in servers:
                await self._add_server(name, servers[name])
        return changed

    def _discover(self, folders: list[Folder], servers: dict[str, McpServer]) -> dict[str, tuple[Path, Folder]]:
        found: dict[str, tuple[Path, Folder]] = {}
        clashes = []
        for folder in folders:
            for path in folder.plugins():
                if path.stem in found and found[path.stem][0] != path:
                    clashes.append(f"{path} replaces {found[path.stem][0]} as the namespace {path.stem}.")
                found[path.stem] = (path, folder)
        for name in servers.keys() & found.keys():
            clashes.append(f"The MCP server {name} replaces {found.pop(name)[0]}.")
        for clash in clashes:
            if clash not in self._clashes:
                self._notify(clash)
        self._clashes = set(clashes)
        return found

    async def _drop(self, name: str) -> None:
        if task := self._loading.pop(name, None):
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
        dropped = self.namespaces.pop(name, None)
        if name in self._servers:
            await self._servers.pop(name)[1].close()
        elif dropped and isinstance(host := dropped.runner, PluginHost):
            await asyncio.gather(*(self._loading[other] for other in host.folders if other in self._loading))
            del host.folders[name]
            await host.close()

    def _add_plugin(self, name: str, path: Path, folder: Folder) -> None:
        host = self._shipped_host if folder.shipped else min(self._hosts, key=lambda each: len(each.folders))
        host.folders[name] = (path, folder)
        namespace = self.namespaces[name] = Namespace(name, str(path), host, folder.shipped)
        self._start(namespace, host.load(namespace))

    async def _add_server(self, name: str, config: McpServer) -> None:
        module = await asyncio.to_thread(import_module, "toolchat.toolbox.mcp_server")
        runner = module.McpRunner(config, self._launch)
        self._servers[name] = (config, runner)
        namespace = self.namespaces[name] = Namespace(name, f"MCP: {config.url or config.command}", runner)
        self._start(namespace, runner.load(namespace))

    def _start(self, namespace: Namespace, loading: Coroutine[Any, Any, None]) -> None:
        def report(_: object) -> None:
            if namespace.error:
                whole = "" if namespace.state == "failed" else " whole"
                self._notify(f"{namespace.name} did not load{whole}: {namespace.error}")

        self._loading[namespace.name] = asyncio.create_task(loading)
        self._loading[namespace.name].add_done_callback(report)

    async def close(self) -> None:
        for task in self._loading.values():
            task.cancel()
        await asyncio.gather(*self._loading.values(), return_exceptions=True)
        runners = [self._shipped_host, *self._hosts, *(runner for _, runner in self._servers.values())]
        await asyncio.gather(*(runner.close() for runner in runners))


def _server_namespace(name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9-]+", "_", name).strip("_")
    return plain if plain[:1].isalpha() else f"mcp{plain}"


def find_tool(tools: list[ToolSpec], name: str, namespace: str = "") -> ToolSpec | None:
    """A call is understood under any of the three spellings."""
    written = dotted_name(name, namespace)
    both = f"{namespace}.{name}"
    exact = next((spec for spec in tools if spec.name in (written, both)), None)
    return exact or next((spec for spec in tools if flat_name(spec.name) == name), None)
