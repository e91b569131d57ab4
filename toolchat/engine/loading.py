"""Keeps a workspace's catalog in step with its plugin folders and config files."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from toolchat.config.schema import McpServer
from toolchat.config.settings import Settings
from toolchat.core.broadcast import Subscriber
from toolchat.core.errors import ToolchatError
from toolchat.core.events import Notice
from toolchat.engine.builtin_tools import BUILTIN_TOOLS
from toolchat.engine.warnings import StandingWarnings
from toolchat.gate.policy import Policy
from toolchat.gate.trust import Trust
from toolchat.toolsets.catalog import Catalog
from toolchat.toolsets.plugins.folder import PluginFolder
from toolchat.util.folders import PROJECT_FOLDER
from toolchat.util.watch import watching

# A turn waits this long for a namespace that is still loading, and then goes on without it.
PATIENCE_SECONDS = 10

_UNTRUSTED = (
    f"{PROJECT_FOLDER}/ is new or has changed, so its plugins, servers and allow rules are off. "
    "Review it, then run `toolchat trust`."
)


class ToolLoader:
    def __init__(
        self,
        *,
        settings: Settings,
        catalog: Catalog,
        plugin_folders: Sequence[PluginFolder],
        listed_servers: Mapping[str, McpServer],
        trust: Trust,
        policy: Policy,
        warnings: StandingWarnings,
        publish: Subscriber,
    ) -> None:
        """`listed_servers` are those of the `--mcp` files, which are read only once."""
        self._settings = settings
        self._catalog = catalog
        self._plugin_folders = plugin_folders
        self._listed_servers = listed_servers
        self._trust = trust
        self._policy = policy
        self._warnings = warnings
        self._publish = publish
        self._was_trusted = True
        self._given_up_on: set[str] = set()

    async def refresh(self) -> list[str]:
        """Start loading what is new or was saved, drop what is gone, and name both."""
        is_trusted = await asyncio.to_thread(self._trust.is_trusted)
        if self._was_trusted and not is_trusted:
            self._warn(_UNTRUSTED, offer="/trust")
        self._was_trusted = is_trusted
        return await self._catalog.sync(self._plugin_folders, self._read_servers)

    async def wait_patiently(self) -> None:
        """Wait for what is loading, but only for so long, and only once for a slow namespace."""
        if self._given_up_on.issuperset(self._catalog.still_loading):
            return
        await self._catalog.wait(PATIENCE_SECONDS)
        slow = self._catalog.still_loading
        if slow:
            self._warn(f"Going on without {', '.join(slow)}, which is still loading.")
        self._given_up_on = set(slow)

    async def review_rules(self) -> None:
        """Warn of each rule that does not fit the tools that have loaded."""
        tools = [*self._catalog.tools, *BUILTIN_TOOLS]
        unready = [each.name for each in self._catalog.namespaces if each.state != "ready"]
        with suppress(ToolchatError):  # A config that cannot be read is reported by itself.
            warnings = await asyncio.to_thread(self._policy.list_warnings, tools, unready)
            self._warnings.update("rules", warnings)

    async def watch(self) -> None:
        """Reload plugins and servers as their files are saved, until this is cancelled."""
        last_problem = None
        while True:
            paths = self._list_watched()
            async with watching(paths) as changed:
                problem = await self._reload()
                if problem is not None and problem != last_problem:
                    self._warn(problem)
                last_problem = problem
                if paths == self._list_watched():
                    await self._review_rules_until(changed)

    async def _review_rules_until(self, changed: asyncio.Event) -> None:
        """Review the rules now, and again once all has loaded, without holding up a reload."""

        async def review() -> None:
            await self.review_rules()
            await self._catalog.wait()
            await self.review_rules()

        reviewing = asyncio.create_task(review())
        try:
            await changed.wait()
        finally:
            reviewing.cancel()

    async def _reload(self) -> str | None:
        """Refresh and say what has loaded, or return the problem that prevents it."""
        try:
            changed = await self.refresh()
        except (ToolchatError, OSError) as error:
            return str(error)
        if not changed:
            return None

        await self._catalog.wait(PATIENCE_SECONDS)
        ready = {each.name for each in self._catalog.namespaces if each.state == "ready"}
        loaded = [name for name in changed if name in ready]
        if loaded:
            self._publish(Notice(f"Loaded {', '.join(loaded)}."))
        return None

    def _list_watched(self) -> list[Path]:
        return [
            self._settings.environment.folders.config_file,
            *self._trust.watched_paths,
            *(folder.path for folder in self._plugin_folders),
            *self._catalog.watched_paths(),
        ]

    def _read_servers(self) -> dict[str, McpServer]:
        config = self._settings.read_live(project_trusted=self._trust.is_trusted())
        return {**config.mcp_servers, **self._listed_servers}

    def _warn(self, text: str, offer: str = "") -> None:
        self._publish(Notice(self._settings.environment.masker.mask(text), "warning", offer))
