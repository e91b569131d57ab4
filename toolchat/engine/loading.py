"""Keeps a workspace's catalog in step with its plugin folders and config files."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from toolchat.config.settings import Settings
from toolchat.core.broadcast import Subscriber
from toolchat.core.errors import ToolchatError
from toolchat.core.events import Notice
from toolchat.engine.builtin_tools import BUILTIN_TOOLS
from toolchat.engine.mcp_review import describe_new_files
from toolchat.engine.places import Places
from toolchat.engine.project import TRUST_COMMAND, describe_distrust
from toolchat.engine.warnings import StandingWarnings
from toolchat.gate.mcp_trust import McpFile
from toolchat.gate.policy import Policy
from toolchat.gate.trust import Trust, TrustStatus
from toolchat.toolsets.catalog import Catalog
from toolchat.util.watch import watching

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
        self._trust = trust
        self._policy = policy
        self._warnings = warnings
        self._publish = publish
        self._trust_status = TrustStatus()
        self._given_up_on: set[str] = set()
        self._offered_files: dict[str, McpFile] = {}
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
        await self._offer_review()
        self._given_up_on.difference_update(restart)
        self._forget_answers(restart)
        self._places.mcp.accept_env_files(restart)
        changed = await self._catalog.sync(self._places.read_wanted, restart=restart)
        self._warnings.update("project", self._places.problems)
        self._warnings.update("servers", self._places.mcp.latest.warnings)
        self._offer_mcp_files()
        self._may_have_questions.set()
        return changed

    async def _offer_review(self) -> None:
        """Offer it for each save of a project that was trusted, and only once for another."""
        status = await asyncio.to_thread(self._trust.read_status)
        previous = self._trust_status
        self._trust_status = status
        if status.is_trusted or status == previous:
            return
        if status.was_given or previous.is_trusted or previous.was_given:
            self._warn(describe_distrust(status), offer=TRUST_COMMAND)

    def _offer_mcp_files(self) -> None:
        """Offer a file once, and again for each save if it was trusted."""
        untrusted = [file for file in self._places.mcp.latest.untrusted if not file.is_declined]
        earlier = self._offered_files
        self._offered_files = {file.name: file for file in untrusted}
        new = [file for file in untrusted if file.state == "new" and file.name not in earlier]
        if new:
            text = self._settings.environment.masker.mask(describe_new_files(new))
            self._publish(Notice(text, "info", TRUST_COMMAND))
        for file in untrusted:
            if file.state == "changed" and file != earlier.get(file.name):
                text = f"{file.name} changed, so its MCP servers are off until `toolchat trust`."
                self._warn(text, offer=TRUST_COMMAND)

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
        asking = asyncio.create_task(self._ask_for_values())
        try:
            await self._follow_saves()
        finally:
            asking.cancel()

    async def _follow_saves(self) -> None:
        last_problem = None
        while True:
            paths = await self._list_watched()
            async with watching(paths) as changed:
                problem = await self._reload()
                if problem is not None and problem != last_problem:
                    self._warn(problem)
                last_problem = problem
                if paths == await self._list_watched():
                    await self._review_rules_until(changed, self._catalog.watch_list_changed)

    async def _review_rules_until(self, *events: asyncio.Event) -> None:
        """Review the rules now, and again once all has loaded, without holding up a reload."""

        async def review() -> None:
            await self.review_rules()
            await self._catalog.wait()
            await self.review_rules()

        reviewing = asyncio.create_task(review())
        waits = [asyncio.create_task(event.wait()) for event in events]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in (reviewing, *waits):
                task.cancel()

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

    async def _list_watched(self) -> list[Path]:
        self._catalog.watch_list_changed.clear()
        code = self._catalog.watched_paths()
        return [*await asyncio.to_thread(self._places.list_watched), *code]

    def _warn(self, text: str, offer: str = "") -> None:
        self._publish(Notice(self._settings.environment.masker.mask(text), "warning", offer))
