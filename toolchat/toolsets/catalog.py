"""Every installed namespace, loaded in the background and reloaded when it is saved."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, cast

from toolchat.config.schema import McpServer
from toolchat.core.broadcast import Subscriber
from toolchat.core.events import Notice
from toolchat.core.last_words import add_last_words
from toolchat.core.status import ToolsChanged
from toolchat.core.tools import Namespace, ToolSpec
from toolchat.core.toolset import Toolset
from toolchat.sdk.protocol import Imported
from toolchat.toolsets.changes import ChangeReporter
from toolchat.toolsets.discovery import Discovery, Source, Wanted, discover
from toolchat.toolsets.entry import Entry, LoadableToolset
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.factory import ToolsetFactory, prepare_server
from toolchat.toolsets.locks import SharedLock
from toolchat.toolsets.plugins.imports import ImportRecord
from toolchat.toolsets.plugins.toolset import PluginToolset

if TYPE_CHECKING:  # Importing `mcp` is slow, and most workspaces have no server.
    from toolchat.toolsets.mcp.toolset import McpToolset
    from toolchat.toolsets.server_saves import ServerSaves


class Catalog:
    """Holds a workspace's toolsets. It publishes `ToolsChanged`, and warnings as `Notice`."""

    def __init__(self, environment: ToolEnvironment, publish: Subscriber) -> None:
        self.imports = ImportRecord()
        """This has all that plugins have ever imported: a load that fails may stop short of it."""
        self.watch_list_changed = asyncio.Event()
        """Whoever watches `watched_paths` clears this. They may have grown, or a `sync` is due."""
        self.revise: Callable[[Namespace], Namespace] = lambda namespace: namespace
        """Each namespace is reported as this returns it, such as with its adopted effects."""
        self.request_tools: dict[str, ToolSpec] = {}
        """The user's own requests have had these, so a rule or a stub may name them."""
        self._environment = environment
        self._publish = publish
        self._factory = ToolsetFactory(environment, self._note_import, self._announce_change)
        self._entries: dict[str, Entry] = {}
        self._discovery = Discovery({}, [], [])
        self._syncing = asyncio.Lock()
        self._use = SharedLock()
        self._syncs: set[asyncio.Task[list[str]]] = set()
        self._changes = ChangeReporter(self._list_unrevised, self._inform)
        self._next_look: asyncio.TimerHandle | None = None
        self._is_closed = False

    @property
    def namespaces(self) -> list[Namespace]:
        """The namespaces are in the order in which they were found, not by name."""
        return [self.revise(entry.toolset.namespace) for entry in self._entries.values()]

    @property
    def tools(self) -> list[ToolSpec]:
        """The order of the tools does not depend on which namespace loaded first.

        Declared tools lead, in their files' order. A tool whose name one of them has is left out.
        """
        namespaces = dict(zip(self._entries, self.namespaces, strict=True))
        declared = []
        for name in self._discovery.sources:
            if name in namespaces and namespaces[name].kind == "declared":
                declared += self._entries[name].toolset.namespace.tools
        tools = []
        for name in sorted(namespaces):
            if namespaces[name].kind != "declared":
                tools += namespaces[name].tools
        if not declared:
            return tools
        taken = {name for spec in declared for name in (spec.name, spec.sent_name)}
        return declared + [spec for spec in tools if taken.isdisjoint((spec.name, spec.sent_name))]

    @property
    def still_loading(self) -> list[str]:
        return [namespace.name for namespace in self.namespaces if namespace.state == "loading"]

    @property
    def servers(self) -> dict[str, "McpToolset"]:
        """These are the MCP servers by namespace, in any state. A restart makes a new toolset."""
        return {
            name: cast("McpToolset", entry.toolset)
            for name, entry in self._entries.items()
            if isinstance(entry.source.origin, McpServer)
        }

    def toolset(self, namespace_name: str) -> Toolset:
        """Return what answers a namespace's calls, or raise KeyError if it is not installed."""
        return self._entries[namespace_name].toolset

    def prepare(self, namespace_name: str) -> None:
        """Start the host of a shipped plugin, which has none until a call is on its way."""
        entry = self._entries.get(namespace_name)
        if entry is None or self._is_closed:
            return
        if isinstance(entry.toolset, PluginToolset) and entry.toolset.namespace.kind == "shipped":
            entry.toolset.prepare()

    def watched_paths(self) -> list[Path]:
        """List the folders that hold the plugins' source, and the files that they and servers run.

        Links are followed, so these can lie outside the plugin folders.
        """
        imported = {path for each in self._entries.values() for path in each.list_watched()}
        return [*self._discovery.code_folders, *sorted(imported)]

    @asynccontextmanager
    async def in_use(self) -> AsyncIterator[None]:
        """Keep `sync` from changing any namespace. Hold this while calls are in flight.

        Any number of tasks may hold it. None of them may await `sync`, which would wait for it.
        A namespace that is being reloaded is waited for, or its tools would seem not to exist.
        """
        async with self._use.shared():
            entries = self._entries.values()
            for reload in [each.loading for each in entries if each.replaces_tools]:
                if not reload.done():
                    await asyncio.wait([reload])
            self._changes.report()
            yield

    def calling(self, namespace_name: str) -> AbstractContextManager[None]:
        """Hold this while a call runs, so that what its server writes is not taken for a save."""
        entry = self._entries.get(namespace_name)
        if entry is None or entry.saves is None:
            return nullcontext()
        return entry.saves.calling()

    async def wait(self, seconds: float | None = None) -> None:
        """Wait until all that is loading has loaded or failed, or the time is up."""
        pending = [entry.loading for entry in self._entries.values() if not entry.loading.done()]
        if pending:
            await asyncio.wait(pending, timeout=seconds)

    async def wait_for_project(self) -> None:
        """Wait for the plugins that import a project, which can take long, but has its limit."""
        for entry in list(self._entries.values()):
            if entry.source.imports_project:
                await asyncio.wait([entry.loading])

    async def sync(
        self,
        read_wanted: Callable[[], Wanted],
        *,
        restart: Collection[str] = (),
    ) -> list[str]:
        """Start loading what is new or changed, drop what is gone, and return the names of both.

        The namespaces in `restart` count as changed.
        `read_wanted` runs in a thread. What it raises is passed on, as is an OSError of the scan.
        If anything has changed, this waits until the catalog is not in use.
        Cancelling ends only the wait: a reload that stopped halfway would leave a namespace out.
        """
        task = asyncio.create_task(self._sync(read_wanted, restart))
        self._syncs.add(task)
        task.add_done_callback(self._forget_sync)
        await asyncio.wait([task])
        return [] if task.cancelled() else task.result()

    async def close(self) -> None:
        self._is_closed = True
        for task in self._syncs:
            task.cancel()
        await asyncio.gather(*self._syncs, return_exceptions=True)
        await asyncio.gather(*map(Entry.close, self._entries.values()))
        self._changes.cancel()
        await self._factory.close()

    async def _sync(self, read_wanted: Callable[[], Wanted], restart: Collection[str]) -> list[str]:
        async with self._syncing:
            changed = await self._find_changes(read_wanted, restart)
            if not changed:
                return []

            has_to_wait = self._use.is_held
            async with self._use.exclusive():
                if has_to_wait:  # Files and trust may have changed again meanwhile.
                    changed = await self._find_changes(read_wanted, restart)
                await self._apply_changes(changed, restart)
                return changed

    def _forget_sync(self, task: asyncio.Task[list[str]]) -> None:
        self._syncs.discard(task)
        if not task.cancelled():
            task.exception()  # If its caller has gone, the next sync meets the same problem.

    async def _find_changes(
        self, read_wanted: Callable[[], Wanted], restart: Collection[str]
    ) -> list[str]:
        entries = dict(self._entries)

        def scan() -> tuple[Discovery, set[str]]:
            stale = {name for name, entry in entries.items() if entry.is_stale()}
            return discover(read_wanted()), stale

        discovery, stale = await asyncio.to_thread(scan)
        known_clashes = set(self._discovery.clashes)
        for clash in discovery.clashes:
            if clash not in known_clashes:
                self._warn(clash)
        self._discovery = discovery
        for name, entry in entries.items():
            for file in sorted(entry.saves.own_files if entry.saves else ()):
                self._warn_of_own_file(name, file)
        if any(entry.saves and entry.saves.is_waiting_for_pause for entry in entries.values()):
            self._look_again_soon()

        loaded = {name: entry.source for name, entry in self._entries.items()}
        found = discovery.sources
        return [
            name
            for name in loaded | found
            if name in restart or name in stale or loaded.get(name) != found.get(name)
        ]

    def _look_again_soon(self) -> None:
        if self._next_look is not None:
            self._next_look.cancel()
        self._next_look = asyncio.get_running_loop().call_later(1, self.watch_list_changed.set)

    async def _apply_changes(self, changed: list[str], restart: Collection[str]) -> None:
        self._changes.report()  # What has just loaded is what the next load is compared with.
        leaving = {name: self._entries[name] for name in changed if name in self._entries}
        expected = {name for name, entry in leaving.items() if entry.is_expected}
        # They close together, since each may take its whole grace.
        await asyncio.gather(*map(Entry.close, leaving.values()))
        for name in leaving:
            del self._entries[name]

        earlier_saves = {
            name: entry.saves for name, entry in leaving.items() if name not in restart
        }
        for name in changed:
            source = self._discovery.sources.get(name)
            if source is not None:
                await self._add(name, source, name in expected, earlier_saves.get(name))
        self._announce_change()

    async def _add(
        self,
        name: str,
        source: Source,
        replaces_tools: bool,
        earlier_saves: "ServerSaves | None",
    ) -> None:
        saves = None
        if isinstance(source.origin, McpServer):
            workspace = self._discovery.workspace
            saves = await asyncio.to_thread(prepare_server, source.origin, workspace, earlier_saves)
            self.watch_list_changed.set()
        if self._is_closed:
            return
        toolset = self._factory.create(name, source)
        loading = asyncio.create_task(self._load(toolset, saves))
        self._entries[name] = Entry(toolset, source, loading, replaces_tools, saves)

    async def _load(self, toolset: LoadableToolset, saves: "ServerSaves | None") -> None:
        await toolset.load()
        if saves is not None:
            has_failed = toolset.namespace.state == "failed"
            await asyncio.to_thread(saves.note_started, has_failed=has_failed)
        namespace = toolset.namespace
        if namespace.problem is not None:
            accounts = self._environment.accounts
            offer = accounts.offer_for(namespace.name) if accounts else ""
            problem = f"{namespace.problem}." if offer else namespace.problem
            self._warn(add_last_words(problem, namespace), offer)
        if namespace.state == "failed":
            self.watch_list_changed.set()
        self._announce_change()

    def _note_import(self, report: Imported) -> None:
        self.imports.add(report)
        if report.file:
            self.watch_list_changed.set()

    def _announce_change(self) -> None:
        self._changes.report_soon()
        self._publish(ToolsChanged())

    def _list_unrevised(self) -> list[Namespace]:
        return [entry.toolset.namespace for entry in self._entries.values()]

    def _warn_of_own_file(self, name: str, file: Path) -> None:
        text = (
            f"{name} seems to write {file.name} itself, so it was not restarted for that. "
            f"/reload {name} restarts it."
        )
        self._environment.console.warn_once(self._environment.masker.mask(text))

    def _inform(self, text: str) -> None:
        self._publish(Notice(self._environment.masker.mask(text)))

    def _warn(self, text: str, offer: str = "") -> None:
        self._publish(Notice(self._environment.masker.mask(text), "warning", offer))
