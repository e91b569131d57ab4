"""One turn outside any stored session, whose calls get made-up results. No tool runs."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from toolchat.core import events as ev
from toolchat.core.approval import MadeUpResult
from toolchat.core.errors import CallError, ToolchatError
from toolchat.core.loose_names import resolve_name
from toolchat.core.names import RESULT_READ, TOOL_SEARCH
from toolchat.core.tools import Json, ToolSpec
from toolchat.core.toolset import CallContext, ValidatedCall
from toolchat.engine.builtin_tools import BUILTIN_TOOLS
from toolchat.engine.parts import Parts
from toolchat.engine.requester import Answer
from toolchat.engine.toolbox import Toolbox
from toolchat.engine.turn import Turn
from toolchat.gate.results import Results
from toolchat.gate.validate import read_call, unknown_tool_error
from toolchat.sessions.log import SessionLog
from toolchat.toolsets.declared.toolset import prepare_tool


@dataclass(frozen=True)
class Proposal:
    """A call that the model has made, read as the gate would read it."""

    call: ev.Call
    spec: ToolSpec | None
    """This is None if the call names no tool."""
    validated: ValidatedCall | None = None
    """This is None if the call is invalid, or is for one of toolchat's own tools."""
    error: CallError | None = None

    @property
    def tool(self) -> str:
        return self.call.tool if self.spec is None else self.spec.name

    @property
    def is_builtin(self) -> bool:
        is_ours = self.spec is not None and self.spec.is_builtin
        return is_ours and self.call.tool in (TOOL_SEARCH, RESULT_READ)


@dataclass(frozen=True)
class _Checker:
    toolbox: Toolbox

    async def validate(self, spec: ToolSpec, arguments: Json) -> ValidatedCall:
        return await self.toolbox.check_arguments(spec, arguments)

    async def preview(self, call: ValidatedCall, context: CallContext) -> None:
        return None


class Rehearsal:
    """Alternate `ask` and `answer`. `Rehearsals.start` makes one."""

    def __init__(
        self, parts: Parts, session: SessionLog, turn: Turn, tools: Sequence[ToolSpec], strict: bool
    ) -> None:
        self.tools = tools
        self.reply = ev.ReplyEnded()
        """This is the latest reply."""
        self._parts = parts
        self._session = session
        self._turn = turn
        self._strict = strict
        self._results = Results(parts.gate, None, session.emit)
        self._answer = Answer(self.reply, searchable=[], offered=[])

    async def ask(self) -> list[Proposal]:
        """Return the calls of the next reply, or raise ToolchatError if the request fails."""
        self._answer = await self._turn.ask()
        self.reply = self._answer.reply
        if self.reply.ending == "failed":
            raise ToolchatError(self.reply.problem)
        return [await self._read(call) for call in self.reply.calls]

    async def _read(self, call: ev.Call) -> Proposal:
        named = resolve_name([*self.tools, *BUILTIN_TOOLS], call.name, call.namespace)
        if named is None:
            error = unknown_tool_error(call, self.tools, flat_names=call.style != "marker")
            return Proposal(call, None, error=error)
        spec = named.spec
        if spec.is_builtin:
            return Proposal(call, spec)
        if spec.declaration and not spec.file:  # It is as a request has it.
            spec = await asyncio.to_thread(prepare_tool, spec)
            named = replace(named, spec=spec)
        checker = _Checker(self._parts.toolbox)
        try:
            validated, ready = await read_call(checker, call, named, strict=self._strict)
        except CallError as error:
            return Proposal(call, spec, error=error)
        self._session.emit(ready)
        return Proposal(call, spec, validated)

    async def has_call_as_text(self) -> bool:
        """Say whether the latest reply holds a call that the server has not parsed."""
        return await self._turn.find_leak(self._answer) is not None

    async def find_stub(self, call: ValidatedCall) -> MadeUpResult | None:
        """Return the result that `--stubs` has for a call."""
        return await self._parts.gate.stubs.find(call, self.tools)

    async def answer(self, proposals: Sequence[Proposal], results: dict[int, MadeUpResult]) -> None:
        """Give valid calls these results, by number. toolchat's own tools answer theirs."""
        for proposal in proposals:
            number = proposal.call.number
            if proposal.error is not None:
                self._results.reject(number, proposal.error)
            elif not proposal.is_builtin:
                self._results.make_up(number, results[number], "stub")
        await self._turn.answer_calls(
            self._answer, [each.call for each in proposals if each.is_builtin]
        )

    def leave_unanswered(self, proposals: Sequence[Proposal]) -> None:
        """End the last reply's calls, so that the session can be gone on with."""
        for proposal in proposals:
            if proposal.error is not None:
                self._results.reject(proposal.call.number, proposal.error)
            else:
                self._results.fail(proposal.call.number, "not_run", "not run: this was a check")
