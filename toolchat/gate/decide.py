"""The second step: decides whether a validated call may run. Nothing here can run one."""

import asyncio
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from toolchat.core import events as ev
from toolchat.core.approval import (
    ApprovalRequest,
    Approve,
    Approver,
    Deny,
    Grant,
    MadeUpResult,
    Rule,
    Verdict,
)
from toolchat.core.broadcast import Subscriber
from toolchat.core.ledger import Ledger
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ValidatedCall, Validator
from toolchat.gate.errors import CallBlockedError, CallDeniedError
from toolchat.gate.grants import Grants
from toolchat.gate.judge import NOBODY, Judge, Permission
from toolchat.gate.look_ahead import LookAhead, NumberedCall, is_as_seen
from toolchat.gate.parts import Gate
from toolchat.gate.real_tools import RealTools
from toolchat.gate.requests import RequestBuilder
from toolchat.gate.review import review_rule

_THE_USER = "the user"


@dataclass(frozen=True)
class Substitute:
    """A call gets this result, and does not run."""

    result: MadeUpResult
    by: ev.Answerer


@dataclass(kw_only=True)
class Decider:
    """Decides on the calls of one batch, by the rules or by asking the user."""

    gate: Gate
    grants: Grants
    validator: Validator
    approver: Approver | None
    """With no approver, a call that would ask is denied."""
    ledger: Ledger | None
    """With no ledger, as for a call that the user typed, nothing counts as a repeat."""
    emit: Subscriber
    list_tools: Callable[[], Sequence[ToolSpec]] = tuple
    """This lists the tools as they are now. An MCP server can change its own at any time."""
    find_real_tool: Callable[[ToolSpec], ToolSpec | None] = lambda declared: None
    always_ask: bool = False
    """A call that changes anything asks, even if a rule allows it."""
    times_asked: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        self.judge = Judge(
            gate=self.gate,
            grants=self.grants,
            ledger=self.ledger,
            list_tools=self._list_known_tools,
            is_attended=self.approver is not None,
            always_ask=self.always_ask,
        )
        self._requests = RequestBuilder(self.gate, self.validator, self.judge.judge_edit)
        self._real_tools = RealTools(
            look_up=self.find_real_tool,
            assess=self.judge.bind_and_assess,
            requests=self._requests,
            grants=self.grants,
        )
        self._position = 0
        self._approved_ahead: dict[int, ApprovalRequest] = {}

    async def decide(
        self,
        number: int,
        call: ValidatedCall,
        later: Sequence[NumberedCall] = (),
    ) -> Permission | Substitute:
        """Say what answers a call, or raise CallBlockedError. `later` follow in the batch."""
        stubbed = await self._find_stub(call)
        if stubbed is not None:
            return stubbed
        verdict = await self.judge.bind_and_assess(call)
        if verdict.action == "run":
            return Permission(call=call, by=verdict.reason, sensitive=verdict.sensitive)
        if self.approver is None and call.spec.declaration:
            raise self._refuse_without_code(call)
        if self.approver is None:
            raise self._deny_unattended(call, verdict)
        allowed = await self._permit_real_tool(call)
        if allowed is not None:
            return allowed

        request = await self._requests.build(number, call, verdict)
        self._position += 1
        seen = self._approved_ahead.pop(number, None)
        if seen is not None and is_as_seen(request, seen):
            return _permit(seen, by=f"{_THE_USER}, with an earlier call")
        request = replace(
            request,
            position=self._position,
            has_changed=seen is not None,
            is_typed=self.ledger is None,
            stub_file=await asyncio.to_thread(self.gate.stubs.choose_path),
            real_tool=self._real_tools.offer(number, call),
        )
        return await self._ask(self.approver, request, later)

    def _list_known_tools(self) -> list[ToolSpec]:
        return [*self.list_tools(), *self._real_tools.list_found()]

    async def _find_stub(self, call: ValidatedCall) -> Substitute | None:
        """Nothing runs for a stub, so nothing asks or counts as a repeat. A denial still holds."""
        result = await self.gate.stubs.find(call, self.list_tools())
        if result is None:
            return None
        await self.judge.apply_rules(call)
        return Substitute(result, "stub")

    async def _assess_later(self, call: ValidatedCall) -> Verdict:
        if await self._find_stub(call) or await self._permit_real_tool(call):
            return Verdict("run", "it is answered unasked")
        return await self.judge.assess(call)

    async def _permit_real_tool(self, call: ValidatedCall) -> Permission | None:
        allowed = await self._real_tools.find_allowed(call)
        if allowed is None or await self.gate.stubs.find(allowed.call, self._list_known_tools()):
            return None
        by = f"{allowed.verdict.reason}, in place of {call.spec.name}"
        return Permission(call=allowed.call, by=by, sensitive=allowed.verdict.sensitive)

    def _refuse_without_code(self, call: ValidatedCall) -> CallBlockedError:
        tool = call.spec.name
        path = self.gate.stubs.path
        advice = f"{tool} has no code. Give its result in a file of stubs, with --stubs FILE."
        if path is not None:
            advice = f"{tool} has no code, and no stub in --stubs {path} matches the call."
        if self.ledger is None or advice not in self.ledger.turn_notices:
            self.emit(ev.Notice(advice, "warning"))
        return CallBlockedError(
            "not_run", f"not run: {tool} has no code here, and no result is set"
        )

    def _deny_unattended(self, call: ValidatedCall, verdict: Verdict) -> CallDeniedError:
        tool = call.spec.name
        rules = verdict.suggested_rules or (tool,)
        options = " ".join(f"--allow {shlex.quote(rule)}" for rule in rules)
        advice = f"{tool} was denied, with nobody to ask. To permit it: {options}"
        self.emit(ev.Notice(advice, "warning"))
        message = f"denied: it needs approval ({verdict.reason}), and nobody is here to give it"
        if self.ledger is None:  # The user of an MCP client may see the result, and nothing else.
            message += f". To permit it, the user can start toolchat with {options}"
        return CallDeniedError(message, by=NOBODY)

    async def _ask(
        self,
        approver: Approver,
        request: ApprovalRequest,
        later: Sequence[NumberedCall],
    ) -> Permission | Substitute:
        self.times_asked += 1
        # A grant is for the tools as they were when the user was asked.
        known = [*self._list_known_tools(), request.call.spec]
        tools = [spec for spec in known if not spec.declaration]
        look_ahead = LookAhead(
            waiting=request,
            later=later,
            approved=self._approved_ahead,
            assess=self._assess_later,
            requests=self._requests,
        )
        async with look_ahead:
            response = await approver(replace(request, list_later=look_ahead.list_calls))
        if isinstance(response, Approve):
            return await self._take_approval(request, response, tools)
        # The later calls were approved as part of a plan that no longer holds.
        self._approved_ahead.clear()
        if isinstance(response, Deny):
            message = "denied by the user"
            if response.reason:
                message += f": {response.reason}"
            raise CallDeniedError(message, by=_THE_USER, stop_turn=response.stop_turn)
        if response.keep_for is not None:
            await self.gate.stubs.keep(request.call, response.result, response.keep_for)
        return Substitute(response.result, "user")

    async def _take_approval(
        self, asked: ApprovalRequest, response: Approve, tools: Sequence[ToolSpec]
    ) -> Permission:
        if response.request.needs_answer:
            raise self._refuse_without_code(asked.call)
        self._approved_ahead.update({seen.number: seen for seen in response.later})
        by = response.by
        if response.grant is not None and response.grant.rules:
            await self._grant(response.grant, tools)
            by += f", with {', '.join(response.grant.rules)} {response.grant.scope}"
            if asked.needs_answer:
                real = response.request.call.spec
                self.grants.choose_real_tool(asked.call.spec.name, real.name, response.grant)
        if asked.needs_answer:
            by += f", in place of {asked.call.spec.name}"
        return _permit(response.request, by=by)

    async def _grant(self, grant: Grant, tools: Sequence[ToolSpec]) -> None:
        await asyncio.to_thread(self.grants.add, grant, tools)
        roots = self.gate.policy.roots
        for text in grant.rules:
            rule = Rule.parse(text, grant.scope)
            warning = await asyncio.to_thread(review_rule, "allow", rule, tools, roots)
            if warning is not None:
                self.emit(ev.Notice(warning, "warning"))


def _permit(shown: ApprovalRequest, *, by: str) -> Permission:
    return Permission(
        call=shown.call,
        by=by,
        was_asked=True,
        edited=shown.edited,
        sensitive=shown.verdict.sensitive,
        preview=shown.preview,
        file_digests=shown.file_digests,
    )
