"""Connects one session's calls to the gate, and the gate to the toolsets that answer them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib import import_module

from toolchat.core.approval import Approver
from toolchat.core.controls import ToolControls
from toolchat.core.events import Call
from toolchat.core.tools import Json, ToolSpec
from toolchat.core.toolset import CallContext, ProgressHandler, ToolResult, Toolset, ValidatedCall
from toolchat.engine.builtin_tools import BUILTIN_TOOLS
from toolchat.engine.own_request import OwnRequest
from toolchat.engine.parts import Parts
from toolchat.gate.budget import TurnBudget
from toolchat.gate.grants import Grants
from toolchat.sdk.api import Preview
from toolchat.sessions.log import SessionLog
from toolchat.toolsets.declared.toolset import DeclaredToolset


@dataclass(frozen=True, kw_only=True)
class Dispatcher:
    """Sends each batch of a session's calls through the gate, with its grants and approver."""

    parts: Parts
    session: SessionLog
    grants: Grants
    approver: Approver | None = None
    own_request: OwnRequest | None = None
    """With a request of the user's own, only its tools can be called."""

    async def answer(
        self,
        calls: Sequence[Call],
        controls: ToolControls,
        *,
        searchable: Sequence[ToolSpec] = (),
        budget: TurnBudget | None = None,
        always_ask: bool = False,
        strict: bool = False,
    ) -> None:
        """Give each call its result. `searchable` are the tools that the request kept back.

        With `always_ask`, a call that changes anything asks even if a rule allows it.
        With `strict`, the request had the model write null for what it leaves out.
        """
        from toolchat.gate.batch import Batch  # Many sessions make no call.

        batch = Batch(
            gate=self.parts.gate,
            source=_ToolRouter(self, searchable),
            session=self.session,
            grants=self.grants,
            approver=self.approver,
            budget=budget,
            always_ask=always_ask,
            strict=strict,
        )
        await batch.run(calls, controls)


class _ToolRouter:
    """The gate's `ToolSource`. It hands each call to the toolset of its namespace."""

    def __init__(self, dispatcher: Dispatcher, searchable: Sequence[ToolSpec]) -> None:
        self._catalog = dispatcher.parts.catalog
        self._toolbox = dispatcher.parts.toolbox
        self._session = dispatcher.session
        self._own_request = dispatcher.own_request
        self._searchable = searchable

    @property
    def tools(self) -> list[ToolSpec]:
        if self._own_request is not None:
            return list(self._own_request.checked_tools)
        return [*self._catalog.tools, *BUILTIN_TOOLS]

    def find_real_tool(self, declared: ToolSpec) -> ToolSpec | None:
        from toolchat.toolsets.declared.real_tools import find_real_tool

        return find_real_tool(declared, self._catalog.namespaces)

    @asynccontextmanager
    async def in_use(self) -> AsyncIterator[None]:
        async with self._catalog.in_use():
            own = self._own_request
            if own is not None:  # The first look at them blocks.
                await asyncio.to_thread(lambda: own.checked_tools)
            yield

    async def validate(self, spec: ToolSpec, arguments: Json) -> ValidatedCall:
        toolset = await self._find_toolset(spec)
        return await toolset.validate(spec, arguments)

    async def preview(self, call: ValidatedCall, context: CallContext) -> Preview | None:
        toolset = await self._find_toolset(call.spec)
        return await toolset.preview(call, context)

    async def run(
        self,
        call: ValidatedCall,
        context: CallContext,
        on_progress: ProgressHandler,
    ) -> ToolResult:
        with self._catalog.calling(call.spec.namespace):
            toolset = await self._find_toolset(call.spec)
            return await toolset.run(call, context, on_progress)

    async def _find_toolset(self, spec: ToolSpec) -> Toolset:
        if spec.declaration:
            return DeclaredToolset()
        if not spec.is_builtin:
            return self._catalog.toolset(spec.namespace)

        await asyncio.to_thread(import_module, "toolchat.engine.builtin_toolset")
        from toolchat.engine.builtin_toolset import BuiltinToolset

        return BuiltinToolset(self._session, self._searchable, self._toolbox.namespace_descriptions)
