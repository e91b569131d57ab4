"""Decides on the calls of one held reply, by the rules or by asking the user."""

import asyncio
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from toolchat.core import events as ev
from toolchat.core.approval import (
    ApprovalRequest,
    Approve,
    Approver,
    Deny,
    LaterCall,
    Verdict,
)
from toolchat.core.errors import CallError
from toolchat.core.tools import Json
from toolchat.core.toolset import ValidatedCall
from toolchat.dialects.calls.arguments import parse_object
from toolchat.gate.errors import CallDeniedError
from toolchat.sdk.api import CUSTOM_INPUT
from toolchat.sdk.exact_json import read_json, write_json
from toolchat.tap.held_calls import HeldCall
from toolchat.tap.policy import TapPolicy
from toolchat.toolsets.declared.toolset import DeclaredToolset
from toolchat.util.masking import MASK, Masker


@dataclass(frozen=True)
class Approval:
    by: str
    edited: Json | None = None


@dataclass
class Decisions:
    """One denial withholds the whole reply. Both of these are by the call's number."""

    approvals: dict[int, Approval] = field(default_factory=dict)
    denials: dict[int, CallDeniedError] = field(default_factory=dict)

    @property
    def has_edits(self) -> bool:
        return any(approval.edited is not None for approval in self.approvals.values())


@dataclass(kw_only=True)
class ReplyDecider:
    calls: Sequence[HeldCall]
    policy: TapPolicy
    masker: Masker
    approver: Approver | None
    """With no approver, a call that would ask is denied."""
    asking: asyncio.Lock
    """All replies share this, so that their questions come one at a time, and in order."""
    warn: Callable[[ev.Notice], None]
    _decisions: Decisions = field(default_factory=Decisions, init=False)

    async def decide(self) -> Decisions:
        waiting = await self._apply_rules()
        if not waiting:
            return self._decisions
        if self.approver is None:
            for held, verdict in waiting:
                self._deny_unattended(held, verdict)
            return self._decisions

        async with self.asking:
            # Each answer can grant a rule, and the config can change while the user thinks.
            asked = 0
            while waiting := await self._apply_rules():
                asked += 1
                await self._ask(self.approver, waiting, asked)
        return self._decisions

    async def _apply_rules(self) -> list[tuple[HeldCall, Verdict]]:
        """Return the calls that must ask. Beside a denied call, no answer would matter."""
        approvals = self._decisions.approvals
        waiting = []
        for held in self.calls:
            approval = approvals.get(held.number)
            edited = approval.edited if approval else None
            verdict = await asyncio.to_thread(self._judge, held, edited)
            if verdict.action == "deny":
                denial = CallDeniedError.by_policy(verdict.reason)
                self._decisions.denials.setdefault(held.number, denial)
            elif approval is None and verdict.action == "run":
                approvals[held.number] = Approval(verdict.reason)
            elif approval is None:
                waiting.append((held, verdict))
        return [] if self._decisions.denials else waiting

    def _judge(self, held: HeldCall, edited: Json | None) -> Verdict:
        return self.policy.judge(held if edited is None else held.with_arguments(edited))

    def _deny_unattended(self, held: HeldCall, verdict: Verdict) -> None:
        options = " ".join(f"--allow {shlex.quote(rule)}" for rule in verdict.suggested_rules)
        advice = f"{held.call.spec.name} was denied, with nobody to ask. To permit it: {options}"
        self.warn(ev.Notice(advice, "warning"))
        message = f"denied: it needs approval ({verdict.reason}), and nobody is here to give it"
        self._decisions.denials[held.number] = CallDeniedError(message, by="nobody to ask")

    async def _ask(
        self,
        approver: Approver,
        waiting: list[tuple[HeldCall, Verdict]],
        position: int,
    ) -> None:
        (held, verdict), *later = waiting
        request = self._build_request(held, held.call, verdict)
        list_later = partial(self._list_later, later)
        response = await approver(replace(request, position=position, list_later=list_later))
        if not isinstance(response, Approve):
            refusal = response if isinstance(response, Deny) else Deny()
            message = ": ".join(filter(None, ["denied by the user", refusal.reason]))
            denial = CallDeniedError(message, by="the user", stop_turn=refusal.stop_turn)
            self._decisions.denials[held.number] = denial
            return

        by = response.by
        if response.grant is not None and response.grant.rules:
            self.policy.grant(response.grant)
            by += f", with {', '.join(response.grant.rules)} granted for this tap"
        self._approve(response.request, by)
        for seen in response.later:
            self._approve(seen, f"{response.by}, with an earlier call")

    def _approve(self, shown: ApprovalRequest, by: str) -> None:
        edited = shown.call.arguments if shown.edited else None
        self._decisions.approvals[shown.number] = Approval(by, edited)

    async def _list_later(self, later: list[tuple[HeldCall, Verdict]]) -> list[LaterCall]:
        requests = [self._build_request(held, held.call, verdict) for held, verdict in later]
        return [
            LaterCall(number=each.number, call=each.call, prepare=partial(_give, each))
            for each in requests
        ]

    def _build_request(
        self,
        held: HeldCall,
        call: ValidatedCall,
        verdict: Verdict,
    ) -> ApprovalRequest:
        shown = ValidatedCall(
            call.spec,
            self.masker.mask_values(call.arguments),
            write_json(self.masker.mask_values(read_json(call.canonical_arguments))),
        )
        return ApprovalRequest(
            number=held.number,
            call=shown,
            verdict=verdict,
            preview=None,
            file_digests={},
            revise=partial(self._revise, held),
            is_foreign=True,
        )

    async def _revise(self, held: HeldCall, text: str) -> ApprovalRequest:
        if not held.delivered.is_editable:
            raise CallError("this kind of call can only be passed on or denied")
        arguments = parse_object(text)
        if held.delivered.is_custom and not isinstance(arguments.get(CUSTOM_INPUT), str):
            raise CallError(f"the call must have one string, `{CUSTOM_INPUT}`")
        self._check_keys(arguments, held.call.arguments)
        call = await DeclaredToolset().validate(held.call.spec, arguments)
        verdict = await asyncio.to_thread(self._judge, held, arguments)
        if verdict.action == "deny":
            raise CallError(f"denied: {verdict.reason}")
        return replace(self._build_request(held, call, verdict), edited=True)

    def _check_keys(self, edited: Json, written: Json) -> None:
        """The user was shown a mask in place of any key, which the program must not get."""
        is_masked = write_json(self.masker.mask_values(written)) != write_json(written)
        if write_json(self.masker.mask_values(edited)) != write_json(edited):
            raise CallError("the edit holds a key, which toolchat does not write into a call")
        if is_masked and MASK in write_json(edited, ensure_ascii=False):
            raise CallError(f"a key was replaced by {MASK}, so the program would get those words")


async def _give(request: ApprovalRequest) -> ApprovalRequest:
    return request
