"""The second step: decides whether a validated call may run. Nothing here can run one."""

import asyncio
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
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
from toolchat.core.definitions import describe_change, describe_definition
from toolchat.core.errors import CallError, ToolchatError
from toolchat.core.ledger import Ledger
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ValidatedCall, Validator
from toolchat.gate.errors import CallBlockedError, CallDeniedError
from toolchat.gate.grants import Grants
from toolchat.gate.look_ahead import LookAhead, NumberedCall, is_as_seen
from toolchat.gate.masked import writes_the_mask
from toolchat.gate.parts import Gate
from toolchat.gate.policy import SWITCHED_OFF
from toolchat.gate.real_tools import RealTools
from toolchat.gate.repeats import can_be_repeat, fingerprint_of, is_harmful_twice
from toolchat.gate.requests import RequestBuilder
from toolchat.gate.review import review_rule
from toolchat.gate.rules.address import is_on_same_host
from toolchat.gate.undo.snapshots import digests_of
from toolchat.sdk.api import Preview
from toolchat.sdk.resources import Resources
from toolchat.util.masking import MASK

_NOBODY = "nobody to ask"
_THE_USER = "the user"
_RUN_AGAIN = "a change that is run again always asks"
_NO_CODE = "no stub matches, so its result is yours to give"


@dataclass(frozen=True, kw_only=True)
class Permission:
    """A call may run. If the user was asked, `call` is the very object that they were shown."""

    call: ValidatedCall
    by: str
    was_asked: bool = False
    edited: bool = False
    sensitive: bool = False
    """The call touches a secret file or a protected place."""
    preview: Preview | None = None
    """This is the preview that the user was shown."""
    file_digests: dict[str, str] = field(default_factory=dict)
    """The permission holds only while these files are as the user saw them."""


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
        self._requests = RequestBuilder(self.gate, self.validator, self._judge_edit)
        self._real_tools = RealTools(
            look_up=self.find_real_tool,
            assess=self._bind_and_assess,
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
        verdict = await self._bind_and_assess(call)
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

    async def confirm(self, permission: Permission) -> None:
        """Raise CallBlockedError if the files or the rules have changed since the permission."""
        previewed = permission.file_digests
        if previewed and previewed != await asyncio.to_thread(digests_of, previewed):
            raise CallBlockedError(
                "not_run",
                "not run: the file changed after the preview. Read it again first",
            )
        verdict = await self._judge(permission.call)
        if verdict.action == "ask" and not permission.was_asked:
            raise CallBlockedError(
                "not_run",
                f"not run: it now needs approval ({verdict.reason}). Send it again",
            )

    async def check_url(self, permission: Permission, url: str) -> None:
        """Raise CallError unless a call that is running may go on to another address."""
        call = permission.call
        verdict = await self._judge_variant(replace(call, resources=Resources(urls=[url])))
        # The user's yes to an address holds for its host.
        is_approved = permission.was_asked and is_on_same_host(url, call.resources.urls)
        if verdict.action == "ask" and not is_approved:
            raise CallError("it needs approval, so make a call for that address")

    def check_switch(self, call: ValidatedCall) -> None:
        """Raise CallBlockedError if the tool is off or has changed. This never waits."""
        if not self.gate.policy.switches.is_enabled(call.spec.name):
            raise CallDeniedError.by_policy(SWITCHED_OFF)
        change = self._find_change(call.spec)
        if change is not None:
            raise CallBlockedError("not_run", f"not run: {change} meanwhile. Send it again")

    def _find_change(self, judged: ToolSpec) -> str | None:
        if judged.listed is None:
            return None
        listed = (each for each in self._list_known_tools() if not each.declaration)
        current = next((each for each in listed if each.name == judged.name), None)
        if current is None:
            return "its server dropped it"
        change = describe_change(describe_definition(judged), describe_definition(current))
        was_taken_back = judged.effect_source == "adopted" and current.effect != judged.effect
        if change is None and was_taken_back:
            return "its effect changed"
        return change

    def _list_known_tools(self) -> list[ToolSpec]:
        return [*self.list_tools(), *self._real_tools.list_found()]

    async def _bind_and_assess(self, call: ValidatedCall) -> Verdict:
        if call.spec.listed is not None:
            with suppress(ToolchatError):  # The verdict tells of a file that cannot be read.
                await asyncio.to_thread(self.grants.bind_open, self._list_known_tools())
        return await self._assess(call)

    async def _find_stub(self, call: ValidatedCall) -> Substitute | None:
        """Nothing runs for a stub, so nothing asks or counts as a repeat. A denial still holds."""
        result = await self.gate.stubs.find(call, self.list_tools())
        if result is None:
            return None
        await self._judge(call)
        return Substitute(result, "stub")

    async def _assess_later(self, call: ValidatedCall) -> Verdict:
        if await self._find_stub(call) or await self._permit_real_tool(call):
            return Verdict("run", "it is answered unasked")
        return await self._assess(call)

    async def _assess(self, call: ValidatedCall) -> Verdict:
        """Say whether a call runs or asks, or raise if it does neither. This changes nothing."""
        verdict = await self._judge(call)
        if call.spec.declaration:
            return Verdict("ask", _NO_CODE)
        # No rule can lift any of these reasons to ask.
        objection = await self._check_repeat(call) or await self._check_mask(call)
        if objection is not None:
            if self.approver is None:
                raise CallDeniedError(f"not run: {objection}", by=_NOBODY)
            return Verdict("ask", objection, sensitive=verdict.sensitive)
        if verdict.action == "run" and self.always_ask and call.spec.effect != "read":
            return Verdict("ask", _RUN_AGAIN, sensitive=verdict.sensitive)
        return verdict

    async def _judge(self, call: ValidatedCall) -> Verdict:
        """Apply the rules as they are now, and raise CallDeniedError if they deny the call."""
        attended = self.approver is not None
        judge = self.gate.policy.judge
        verdict = await asyncio.to_thread(judge, call, self.grants, attended=attended)
        if verdict.action == "deny":
            raise CallDeniedError.by_policy(verdict.reason)
        return verdict

    async def _judge_variant(self, call: ValidatedCall) -> Verdict:
        """Judge an edit or a redirect. Its denial is a CallError, and not the whole call's."""
        try:
            return await self._judge(call)
        except CallDeniedError as denial:
            raise CallError(str(denial)) from None

    async def _judge_edit(self, call: ValidatedCall) -> Verdict:
        verdict = await self._judge_variant(call)
        await self._check_mask(call)
        return verdict

    async def _check_repeat(self, call: ValidatedCall) -> str | None:
        """Skip a pointless repeat, and return the reason to ask about a dangerous one."""
        if self.ledger is None or not can_be_repeat(call.spec):
            return None
        fingerprint = await asyncio.to_thread(fingerprint_of, call)
        if not self.ledger.has_run(fingerprint):
            return None
        if not self.ledger.has_changes_since(fingerprint):
            raise CallBlockedError(
                "skipped",
                "not run again: the same call already ran in this turn. Use its result",
            )
        if not is_harmful_twice(call.spec):
            return None
        return "it repeats an irreversible call of this turn"

    async def _check_mask(self, call: ValidatedCall) -> str | None:
        """Refuse to write the mask over a key, and return the reason to ask if it may be that."""
        if not await asyncio.to_thread(writes_the_mask, call, self.gate.masker):
            return None
        if self.ledger is None:  # A key that the user typed was masked before it got here.
            raise CallError(f"a key was replaced by {MASK}, so the tool would get those words")
        if not self.ledger.has_shown_mask:
            return None
        return f"its arguments have the words {MASK}, not the key that they stand for"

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
        return CallDeniedError(message, by=_NOBODY)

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
