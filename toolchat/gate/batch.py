"""Takes the calls of one reply through the gate's steps. No call runs by any other road."""

import asyncio
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Protocol

from toolchat.core import events as ev
from toolchat.core.approval import Approver
from toolchat.core.controls import ToolControls
from toolchat.core.errors import CallError, ToolchatError
from toolchat.core.loose_names import NamedTool, resolve_name
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import Toolset, ValidatedCall
from toolchat.gate.budget import TurnBudget
from toolchat.gate.decide import Decider, Substitute
from toolchat.gate.edit_notes import EditNotes
from toolchat.gate.errors import CallBlockedError, CallDeniedError, TurnStoppedError
from toolchat.gate.execute import Execution
from toolchat.gate.grants import Grants
from toolchat.gate.judge import Permission
from toolchat.gate.look_ahead import NumberedCall
from toolchat.gate.parts import Gate
from toolchat.gate.results import Results
from toolchat.gate.validate import find_objection, read_call, unknown_tool_error, validate_call
from toolchat.sessions.log import SessionLog
from toolchat.util.text import one_line

_STOPPED = "the user stopped the turn"


class ToolSource(Toolset, Protocol):
    """Every tool that a batch can reach, behind one Toolset."""

    @property
    def tools(self) -> Sequence[ToolSpec]:
        """This lists the tools that are installed, whether they were offered or not."""

    def find_real_tool(self, declared: ToolSpec) -> ToolSpec | None:
        """Find the plugin or MCP tool that has a declared tool's name."""

    def in_use(self) -> AbstractAsyncContextManager[None]:
        """While this is held, no tool may be reloaded or removed."""


class Batch:
    """The calls of one reply, or one that the user typed. Each gets exactly one result."""

    def __init__(
        self,
        *,
        gate: Gate,
        source: ToolSource,
        session: SessionLog,
        grants: Grants,
        approver: Approver | None,
        budget: TurnBudget | None,
        always_ask: bool = False,
        strict: bool = False,
    ) -> None:
        """A typed call belongs to no turn. It has no budget, and is never a repeat."""
        self._gate = gate
        self._source = source
        self._session = session
        self._budget = budget
        self._strict = strict
        self._edit_notes = EditNotes(gate, session.emit)
        self._results = Results(gate, budget, self._edit_notes.emit)
        self._decider = Decider(
            gate=gate,
            grants=grants,
            validator=source,
            approver=approver,
            ledger=None if budget is None else session.ledger,
            emit=session.emit,
            list_tools=lambda: source.tools,
            find_real_tool=source.find_real_tool,
            always_ask=always_ask,
        )
        self._ready: dict[int, ev.CallReady] = {}
        self._started: dict[int, Execution] = {}
        self._reads: list[asyncio.Task[None]] = []
        self._has_run_a_change = False
        self._times_asked_at_budget_check = 0

    async def run(self, calls: Sequence[ev.Call], controls: ToolControls) -> None:
        """Answer every call, even if this is cancelled or raises TurnStoppedError."""
        try:
            async with self._source.in_use():
                valid = await self._validate_all(self._admit(calls), controls)
                queue = [NumberedCall(number, call) for number, call in valid.items()]
                while queue:
                    number, call = queue.pop(0)
                    await self._answer(number, call, later=queue)
                await self._wait_for_reads()
        except TurnStoppedError:
            self._abandon(calls, "denied", _STOPPED)
            raise
        except asyncio.CancelledError:
            self._abandon(calls, "cancelled", _STOPPED)
            raise
        except BaseException:
            self._abandon(calls, "cancelled", "toolchat failed")
            raise

    def _admit(self, calls: Sequence[ev.Call]) -> Sequence[ev.Call]:
        """Return the calls that are within the turn's count, and answer the rest."""
        if self._budget is None:
            return calls
        admitted = self._budget.admit(len(calls))
        for call in calls[admitted:]:
            self._results.refuse(call.number)
        return calls[:admitted]

    async def _validate_all(
        self,
        calls: Sequence[ev.Call],
        controls: ToolControls,
    ) -> dict[int, ValidatedCall]:
        """Return the calls that go on, by number. One invalid call holds back all the others."""
        tools = self._source.tools
        valid = {}
        invalid = []
        for position, call in enumerate(calls):
            try:
                tool = self._find_tool(call, tools)
                objection = find_objection(controls, tool.spec.name, position)
                if objection is None:
                    valid[call.number] = await self._validate(call, tool)
                else:
                    self._results.fail(call.number, "not_run", f"not run: {objection}")
            except CallError as error:
                invalid.append(call)
                self._results.reject(call.number, error)
        if not invalid:
            return valid

        culprit = one_line(invalid[0].tool, 64)
        message = f"not run: the call to {culprit} beside it was invalid. Send both again"
        for number in valid:
            self._results.fail(number, "not_run", message)
        return {}

    def _find_tool(self, call: ev.Call, tools: Sequence[ToolSpec]) -> NamedTool:
        found = resolve_name(tools, call.name, call.namespace)
        if found is not None:
            return found
        switches = self._gate.policy.switches
        enabled = [spec for spec in tools if not spec.is_builtin and switches.is_enabled(spec.name)]
        is_typed = self._budget is None
        raise unknown_tool_error(call, enabled, flat_names=not is_typed and call.style != "marker")

    async def _validate(self, call: ev.Call, tool: NamedTool) -> ValidatedCall:
        validated, ready = await read_call(self._source, call, tool, strict=self._strict)
        self._ready[call.number] = ready
        self._session.emit(ready)
        return validated

    async def _answer(self, number: int, call: ValidatedCall, later: list[NumberedCall]) -> None:
        """Reads run side by side. A change waits for them, and holds up all that follows it."""
        if call.spec.effect != "read":
            await self._wait_for_reads()
        if not self._has_budget():
            self._results.refuse(number)
            return
        try:
            if self._has_run_a_change and call.resources.paths:  # It may have made a link.
                call = await validate_call(self._source, call.spec, call.arguments)
            decision = await self._decider.decide(number, call, later)
            if isinstance(decision, Substitute):
                self._results.make_up(number, decision.result, decision.by)
            else:
                await self._note_changes(number, call, decision)
                await self._execute(number, decision)
        except CallDeniedError as denial:
            self._session.emit(ev.CallDecided(number, False, denial.by))
            if denial.stop_turn:
                raise TurnStoppedError from None
            self._results.fail(number, denial.state, str(denial))
        except CallBlockedError as blocked:
            self._results.fail(number, blocked.state, str(blocked))
        except CallError as error:
            self._results.reject(number, error)
        except (ToolchatError, OSError) as error:
            if number in self._started:  # It would be a lie to say that it did not run.
                raise
            self._results.fail(number, "not_run", f"not run: {error}")

    async def _note_changes(self, number: int, call: ValidatedCall, permission: Permission) -> None:
        """Put on record how the call that will run differs from the model's."""
        if call.spec.declaration:
            real = permission.call.spec
            self._session.emit(replace(self._ready[number], tool=real.name, effect=real.effect))
        if permission.edited:
            await self._edit_notes.add(number, call.arguments, permission.call.arguments)

    def _has_budget(self) -> bool:
        """Reads that start together share one check, or chance would decide which of them run.

        They do not start together if the user is asked between them.
        """
        times_asked = self._decider.times_asked
        if self._reads and times_asked == self._times_asked_at_budget_check:
            return True
        if self._budget is not None and self._budget.chars_left <= 0:
            self._budget.reach_char_limit()
            return False
        self._times_asked_at_budget_check = times_asked
        return True

    async def _execute(self, number: int, permission: Permission) -> None:
        execution = Execution(
            number,
            permission,
            gate=self._gate,
            session=self._session,
            judge=self._decider.judge,
        )
        if permission.call.spec.effect == "read":
            context = await execution.start(self._source)
            self._started[number] = execution
            run = execution.run(self._source, context, self._results)
            self._reads.append(asyncio.create_task(run))
            return

        async with self._gate.changing:
            context = await execution.start(self._source)
            self._started[number] = execution
            self._has_run_a_change = True
            await execution.run(self._source, context, self._results)

    async def _wait_for_reads(self) -> None:
        await asyncio.gather(*self._reads)
        self._reads = []

    def _abandon(self, calls: Sequence[ev.Call], state: ev.CallState, cause: str) -> None:
        """Answer the calls that have no result yet."""
        for read in self._reads:
            read.cancel()
        for call in calls:
            execution = self._started.get(call.number)
            if execution is None:
                self._results.fail(call.number, state, f"not run: {cause}")
            else:
                self._results.fail(
                    call.number,
                    "cancelled",
                    "cancelled while it was running; it may have partly taken effect",
                    debug=execution.last_progress,
                    seconds=execution.seconds,
                )
