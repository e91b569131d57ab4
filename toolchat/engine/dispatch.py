"""Connects one session's calls to the gate, and the gate to the toolsets that answer them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from toolchat.core.approval import Approver
from toolchat.core.controls import ToolControls
from toolchat.core.events import Call
from toolchat.core.tools import Json, ToolSpec
from toolchat.core.toolset import CallContext, ProgressHandler, ToolResult, Toolset, ValidatedCall
from toolchat.engine.builtin_tools import BUILTIN_TOOLS, BuiltinToolset
from toolchat.gate.batch import Batch
from toolchat.gate.budget import TurnBudget
from toolchat.gate.grants import Grants
from toolchat.gate.parts import Gate
from toolchat.sdk.api import Preview
from toolchat.sessions.log import SessionLog
from toolchat.toolsets.catalog import Catalog
from toolchat.toolsets.declared.real_tools import find_real_tool
from toolchat.toolsets.declared.toolset import DeclaredToolset, prepare_tool


@dataclass(frozen=True, kw_only=True)
class Dispatcher:
    """Sends each batch of a session's calls through the gate, with its grants and approver."""

    gate: Gate
    catalog: Catalog
    session: SessionLog
    grants: Grants
    approver: Approver | None
    declared: Sequence[ToolSpec] | None = None
    """These are the tools of a request of the user's own. Only they can then be called."""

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
        descriptions = {each.name: each.description for each in self.catalog.namespaces}
        builtin = BuiltinToolset(self.session, searchable, descriptions)
        batch = Batch(
            gate=self.gate,
            source=_ToolRouter(self.catalog, builtin, self.declared),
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

    def __init__(
        self, catalog: Catalog, builtin: BuiltinToolset, declared: Sequence[ToolSpec] | None
    ) -> None:
        self._catalog = catalog
        self._builtin = builtin
        self._declared = declared

    @property
    def tools(self) -> list[ToolSpec]:
        if self._declared is not None:
            return list(self._declared)
        return [*self._catalog.tools, *BUILTIN_TOOLS]

    def find_real_tool(self, declared: ToolSpec) -> ToolSpec | None:
        return find_real_tool(declared, self._catalog.namespaces)

    @asynccontextmanager
    async def in_use(self) -> AsyncIterator[None]:
        async with self._catalog.in_use():
            if self._declared:
                self._declared = await asyncio.to_thread(list, map(prepare_tool, self._declared))
            yield

    async def validate(self, spec: ToolSpec, arguments: Json) -> ValidatedCall:
        return await self._toolset_of(spec).validate(spec, arguments)

    async def preview(self, call: ValidatedCall, context: CallContext) -> Preview | None:
        return await self._toolset_of(call.spec).preview(call, context)

    async def run(
        self,
        call: ValidatedCall,
        context: CallContext,
        on_progress: ProgressHandler,
    ) -> ToolResult:
        with self._catalog.calling(call.spec.namespace):
            return await self._toolset_of(call.spec).run(call, context, on_progress)

    def _toolset_of(self, spec: ToolSpec) -> Toolset:
        if spec.declaration:
            return DeclaredToolset()
        if spec.is_builtin:
            return self._builtin
        return self._catalog.toolset(spec.namespace)
