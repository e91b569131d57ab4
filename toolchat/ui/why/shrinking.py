"""Shrinks one of a session's requests, on a server that the user has chosen and then confirmed."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from toolchat.config.server import Server, ServerChoice
from toolchat.core.errors import ToolchatError
from toolchat.devtools.why.requests import UnsentRequest, read_loaded
from toolchat.devtools.why.shrinking import DEFAULT_BUDGET, Shrinker
from toolchat.dialects import dialect_named
from toolchat.engine.model import Model
from toolchat.sdk.exact_json import read_json
from toolchat.sessions.trace import RequestStep, Trace
from toolchat.ui.render.block import Block
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.tasks import TaskRunner
from toolchat.ui.theme import CAUTION, MUTED
from toolchat.ui.why.shrink_dialog import ShrinkDialog
from toolchat.ui.why.shrink_entry import name_request
from toolchat.util.masking import Masker
from toolchat.util.urls import is_same_origin, mask_url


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
        unsent = await asyncio.to_thread(_read_request, trace, request)
        if not await self.settle_server(unsent.dialect.name):
            yield None
            return
        sender = self.model.open_trials(self._choose_as_sent(request))

        async def make_shrinker(budget: int) -> Shrinker:
            return await asyncio.to_thread(
                Shrinker, sender, unsent.dialect, unsent.body, self.masker, budget
            )

        async def describe_plan(budget: int) -> list[Block]:
            shrinker = await make_shrinker(budget)
            plan = await shrinker.plan()
            blocks = _warn_of_other_server(sender.server, request)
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

    def _choose_as_sent(self, request: RequestStep | None) -> ServerChoice | None:
        """On its own server a request stays as it failed, whatever has been chosen since."""
        server = self.model.server
        if request is None or server is None or server.profile.embedded:
            return None
        if not _went_to(server, request):
            return None
        return replace(self.model.choice, model=None, effort=None, set_fields=())


def _read_request(trace: Trace, request: RequestStep | None) -> UnsentRequest:
    """This blocks."""
    if request is not None:
        return UnsentRequest(dialect_named(request.sent.api), read_json(trace.body(request)))
    loaded = read_loaded(trace)
    if loaded is None:
        raise ToolchatError("This session has no request to shrink.")
    return loaded


def _went_to(server: Server, request: RequestStep) -> bool:
    if server.profile.embedded:  # It has another port each time.
        return server.profile.model == request.sent.model
    return is_same_origin(server.profile.base_url, request.sent.url)


def _warn_of_other_server(server: Server, request: RequestStep | None) -> list[Block]:
    if request is None or _went_to(server, request):
        return []
    warning = f"This sends to {server.place}, but the request went to {mask_url(request.sent.url)}."
    return wrapped_blocks(warning, CAUTION, ("! ", CAUTION))
