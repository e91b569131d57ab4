"""Keeps a workspace's catalog in step with its plugin folders and config files."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from toolchat.config.settings import Settings
from toolchat.core.broadcast import Subscriber
from toolchat.core.errors import ToolchatError
from toolchat.core.events import Notice
from toolchat.engine.builtin_tools import BUILTIN_TOOLS
from toolchat.engine.places import Places
from toolchat.engine.trust_offers import TrustOffers
from toolchat.engine.warnings import StandingWarnings
from toolchat.gate.policy import Policy
from toolchat.gate.trust import Trust
from toolchat.toolsets.catalog import Catalog

# A turn waits this long for a namespace that is still loading, and then goes on without it.
PATIENCE_SECONDS = 10


class ToolLoader:
    def __init__(
        self,
        *,
        settings: Settings,
        catalog: Catalog,
        places: Places,
        trust: Trust,
        policy: Policy,
        warnings: StandingWarnings,
        publish: Subscriber,
    ) -> None:
        self._settings = settings
        self._catalog = catalog
        self._places = places
        self._policy = policy
        self._warnings = warnings
        self._publish = publish
        self._offers = TrustOffers(trust, self._notify)
        self._given_up_on: set[str] = set()
        self._may_have_questions = asyncio.Event()

    @property
    def project_problems(self) -> list[str]:
        return self._places.problems

    @property
    def found_servers(self) -> Collection[str]:
        servers = {each.name for each in self._catalog.namespaces if each.kind == "mcp"}
        return servers & self._places.mcp.latest.from_workspace

    async def refresh(self, *, restart: Collection[str] = ()) -> list[str]:
        """Start loading what is new or was saved, drop what is gone, and name both."""
        await self._offers.offer_review()
        self._given_up_on.difference_update(restart)
        self._forget_answers(restart)
        self._places.mcp.accept_env_files(restart)
        changed = await self._catalog.sync(self._places.read_wanted, restart=restart)
        self._warnings.update("project", self._places.problems)
        self._warnings.update("servers", self._places.mcp.latest.warnings)
        self._offers.offer_mcp_files(self._places.mcp.latest.untrusted)
        self._may_have_questions.set()
        return changed

    def _forget_answers(self, restarting: Collection[str]) -> None:
        """A server that has failed may have been given a wrong value, or none."""
        failed = {each.name for each in self._catalog.namespaces if each.state == "failed"}
        for question in self._places.mcp.latest.questions:
            if question.server in failed and question.server in restarting:
                self._places.mcp.answers.forget(question)

    async def _ask_for_values(self) -> None:
        """Ask for what the servers' entries lack, while the other namespaces load and work."""
        mcp = self._places.mcp
        while True:
            await self._may_have_questions.wait()
            self._may_have_questions.clear()
            question = next(filter(mcp.answers.is_open, mcp.latest.questions), None)
            if question is not None:
                await mcp.answers.ask(question)
                await self._reload()

    async def wait_patiently(self) -> None:
        """Wait for what is loading, but only for so long, and only once for a slow namespace."""
        if self._given_up_on.issuperset(self._catalog.still_loading):
            return
        await asyncio.gather(self._catalog.wait(PATIENCE_SECONDS), self._catalog.wait_for_project())
        slow = self._catalog.still_loading
        if slow:
            self._warn(f"Going on without {', '.join(slow)}, which is still loading.")
        self._given_up_on = set(slow)

    async def review_rules(self) -> None:
        """Warn of each rule that does not fit the tools that have loaded."""
        tools = [spec for each in self._catalog.namespaces for spec in each.tools]
        tools += [*BUILTIN_TOOLS, *self._catalog.request_tools.values()]
        unready = [each.name for each in self._catalog.namespaces if each.state != "ready"]
        unready += self._places.mcp.latest.awaiting_trust
        with suppress(ToolchatError):  # A config that cannot be read is reported by itself.
            warnings = await asyncio.to_thread(self._policy.list_warnings, tools, unready)
            self._warnings.update("rules", warnings)

    async def watch(self) -> None:
        """Reload plugins and servers as their files are saved, until this is cancelled."""
        from toolchat.engine.save_watcher import SaveWatcher  # A single run never watches.

        watcher = SaveWatcher(
            catalog=self._catalog,
            places=self._places,
            reload=self._reload,
            review_rules=self.review_rules,
            warn=self._warn,
        )
        asking = asyncio.create_task(self._ask_for_values())
        try:
            await watcher.run()
        finally:
            asking.cancel()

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

    def _warn(self, text: str) -> None:
        self._notify(Notice(text, "warning"))

    def _notify(self, notice: Notice) -> None:
        self._publish(replace(notice, text=self._settings.environment.masker.mask(notice.text)))
