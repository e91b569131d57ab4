"""Keeps plugins loaded in host processes, and decides which plugins share one."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from toolchat.core.errors import CallError
from toolchat.sdk.protocol import Imported
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.errors import DisturbedError
from toolchat.toolsets.plugins.folder import Plugin
from toolchat.toolsets.plugins.imports import ImportHandler, ImportRecord
from toolchat.toolsets.plugins.replies import PluginContents, to_contents

if TYPE_CHECKING:  # A chat in which no plugin is loaded or called has no process.
    from toolchat.toolsets.plugins.process import HostProcess

# A plugin has a process to itself up to this many. Past it they share, to bound memory.
MAX_HOSTS = 8
# This many of one host's calls can be run again at once, each in a process of its own.
MAX_SPARES = 4


@dataclass(frozen=True)
class LoadedPlugin:
    """What one process found when it imported a plugin."""

    process: "HostProcess"
    contents: PluginContents
    printed: str


class PluginHost:
    """Starts a process when it is needed, and again after a crash, a timeout or a cancel."""

    def __init__(self, environment: ToolEnvironment, on_import: ImportHandler) -> None:
        self.environment = environment
        self._on_import = on_import
        self._assigned: dict[str, ImportRecord] = {}
        self._loaded: dict[str, LoadedPlugin] = {}
        self._current: HostProcess | None = None
        self._current_imports = ImportRecord()
        # Processes before the current one may still be finishing their calls.
        self._processes: list[HostProcess] = []
        self._importing = asyncio.Lock()
        self._spare_slots = asyncio.Semaphore(MAX_SPARES)

    @property
    def plugin_count(self) -> int:
        return len(self._assigned)

    def add(self, plugin: Plugin) -> None:
        record = ImportRecord()
        for neighbours_record in self._assigned.values():
            record.adopt_files(neighbours_record)
        self._assigned[plugin.name] = record

    def imports_of(self, plugin: Plugin) -> ImportRecord:
        """Plugins that share a host count as having imported all that is in it."""
        return self._assigned[plugin.name]

    async def remove(self, plugin: Plugin) -> None:
        """End the process, which is the only way to unload. Other plugins return when called."""
        self._assigned.pop(plugin.name, None)
        self._loaded.pop(plugin.name, None)
        # Even if this is cancelled, the process must not serve its stale copy to a later import.
        self._current = None
        async with self._importing:  # Another plugin's import must not be cut short.
            await self.close()

    async def ensure_loaded(self, plugin: Plugin) -> LoadedPlugin:
        """Import the plugin unless a usable process has it. Raise CallError if that fails."""
        loaded = self._find_loaded(plugin)
        if loaded is not None:
            return loaded
        async with self._importing:
            try:
                return self._find_loaded(plugin) or await self._import(plugin)
            except DisturbedError:  # That process is no longer used, so this gets a new one.
                return await self._import(plugin)

    async def retire_if_stale(self) -> None:
        """Give the next call a new process if a module was saved, as by the call before it."""
        async with self._importing:
            process = self._current
            has_changed = partial(
                self._current_imports.has_changed_file, self.environment.workspace
            )
            if process is None or not await asyncio.to_thread(has_changed):
                return
            self._current = None
            self._loaded.clear()
            if process.is_idle:  # A busy one ends with the reload that follows the batch.
                await process.close()

    @asynccontextmanager
    async def spare(self) -> AsyncIterator["PluginHost"]:
        """Lend a host that nothing else uses, and end it afterwards."""
        async with self._spare_slots:
            host = PluginHost(self.environment, self._note_import)
            try:
                yield host
            finally:
                await host.close()

    async def close(self) -> None:
        await asyncio.gather(*(process.close() for process in self._processes))

    def _find_loaded(self, plugin: Plugin) -> LoadedPlugin | None:
        loaded = self._loaded.get(plugin.name)
        if loaded is not None and loaded.process.is_usable:
            return loaded
        return None

    async def _import(self, plugin: Plugin) -> LoadedPlugin:
        if not await asyncio.to_thread(plugin.folder.may_import):
            raise CallError("the plugin has changed since it was trusted")

        process = await self._ensure_process()
        response = await process.load(plugin)
        loaded = LoadedPlugin(process, to_contents(response.reply, plugin.name), response.printed)
        self._loaded[plugin.name] = loaded
        return loaded

    def _note_import(self, report: Imported) -> None:
        for record in self._assigned.values():
            record.add(report)
        self._on_import(report)

    async def _ensure_process(self) -> "HostProcess":
        if self._current is None or not self._current.is_usable:
            await asyncio.to_thread(import_module, "toolchat.toolsets.plugins.process")
            from toolchat.toolsets.plugins.process import HostProcess

            imports = ImportRecord()

            def note_import(report: Imported) -> None:
                imports.add(report)
                self._note_import(report)

            self._current = await HostProcess.start(self.environment, note_import)
            self._current_imports = imports
            self._processes = [earlier for earlier in self._processes if not earlier.has_ended]
            self._processes.append(self._current)
        return self._current


class HostPool:
    """A workspace's hosts. One that has no plugin has no process."""

    def __init__(self, environment: ToolEnvironment, on_import: ImportHandler) -> None:
        """`on_import` hears of what the user's own plugins import."""
        self._shipped_host = PluginHost(environment, lambda _: None)
        self._hosts = [PluginHost(environment, on_import) for _ in range(MAX_HOSTS)]

    def assign(self, plugin: Plugin, environment: ToolEnvironment) -> PluginHost:
        """Put a shipped plugin with the other shipped ones, and any other in the emptiest host.

        Before the environment changes, all of the user's plugins must have been removed.
        """
        if plugin.folder.shipped:
            host = self._shipped_host
        else:
            host = min(self._hosts, key=lambda each: each.plugin_count)
            host.environment = environment
        host.add(plugin)
        return host

    async def close(self) -> None:
        await asyncio.gather(*(host.close() for host in (self._shipped_host, *self._hosts)))
