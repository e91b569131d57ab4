"""Shrinks one of a session's requests, on a server that the user has chosen and then confirmed."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from toolchat.config.server import ServerChoice
from toolchat.devtools.why.shrinking import DEFAULT_BUDGET, Shrinker
from toolchat.devtools.why.target import Target
from toolchat.engine.model import Model
from toolchat.sessions.trace import RequestStep, Trace
from toolchat.ui.render.block import Block
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.tasks import TaskRunner
from toolchat.ui.theme import CAUTION, MUTED
from toolchat.ui.why.shrink_dialog import ShrinkDialog
from toolchat.ui.why.shrink_entry import name_request
from toolchat.util.masking import Masker


@dataclass(frozen=True, kw_only=True)
class Shrinking:
    model: Model
    masker: Masker
    tasks: TaskRunner
    settle_server: Callable[[str], Awaitable[bool]]
    """Given the request's API, this may ask the user for a server. It tells whether to go on."""

    @asynccontextmanager
    async def confirm(
        self, trace: Trace, request: RequestStep | None
    ) -> AsyncIterator[Shrinker | None]:
        """Ask the user from an action, and yield None if they decline.

        With no request, the one that was loaded from a file and not yet sent is meant.
        """
        target = await asyncio.to_thread(Target.read, trace, request)
        unsent = target.request
        if not await self.settle_server(unsent.dialect.name):
            yield None
            return
        sender = self.model.open_trials(self._choose_as_sent(target))

        async def make_shrinker(budget: int) -> Shrinker:
            return await asyncio.to_thread(
                Shrinker, sender, unsent.dialect, unsent.body, self.masker, budget
            )

        async def describe_plan(budget: int) -> list[Block]:
            shrinker = await make_shrinker(budget)
            plan = await shrinker.plan()
            blocks: list[Block] = []
            if target.went_elsewhere(sender.server):
                warning = self.masker.mask(target.describe_move(sender.server))
                blocks += wrapped_blocks(warning, CAUTION, ("! ", CAUTION))
            for sentence in plan.describe():
                blocks += wrapped_blocks(sentence, prefix=("· ", MUTED))
            return blocks

        try:
            await make_shrinker(DEFAULT_BUDGET)  # A body that cannot be shrunk opens no dialog.
            dialog = ShrinkDialog(f"Shrink {name_request(request)}?", DEFAULT_BUDGET, describe_plan)
            budget = await self.tasks.show(dialog)
            yield None if budget is None else await make_shrinker(budget)
        finally:
            await sender.close()

    def _choose_as_sent(self, target: Target) -> ServerChoice | None:
        """On its own server a request stays as it failed, whatever has been chosen since."""
        server = self.model.server
        if target.step is None or server is None or server.profile.embedded:
            return None
        if target.went_elsewhere(server):
            return None
        return replace(self.model.choice, model=None, effort=None, set_fields=())
