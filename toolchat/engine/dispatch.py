"""Connects one session's calls to the gate."""

from collections.abc import Sequence
from dataclasses import dataclass

from toolchat.core.approval import Approver
from toolchat.core.controls import ToolControls
from toolchat.core.events import Call
from toolchat.core.tools import ToolSpec
from toolchat.engine.builtin_tools import BuiltinToolset
from toolchat.engine.router import ToolRouter
from toolchat.gate.batch import Batch
from toolchat.gate.budget import TurnBudget
from toolchat.gate.grants import Grants
from toolchat.gate.parts import Gate
from toolchat.sessions.log import SessionLog
from toolchat.toolsets.catalog import Catalog


@dataclass(frozen=True, kw_only=True)
class Dispatcher:
    gate: Gate
    catalog: Catalog
    session: SessionLog
    grants: Grants
    approver: Approver | None

    async def answer(
        self,
        calls: Sequence[Call],
        controls: ToolControls,
        *,
        searchable: Sequence[ToolSpec] = (),
        budget: TurnBudget | None = None,
    ) -> None:
        """Give each call its result. `searchable` are the tools that the request kept back."""
        descriptions = {each.name: each.description for each in self.catalog.namespaces}
        builtin = BuiltinToolset(self.session, searchable, descriptions)
        batch = Batch(
            gate=self.gate,
            source=ToolRouter(self.catalog, builtin),
            session=self.session,
            grants=self.grants,
            approver=self.approver,
            budget=budget,
        )
        await batch.run(calls, controls)
