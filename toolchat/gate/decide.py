"""The second step: decides whether a validated call may run. Nothing here can run one."""

import asyncio
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from toolchat.core import events as ev
from toolchat.core.approval import ApprovalRequest, Approver, Deny, Grant, Rule, Verdict
from toolchat.core.broadcast import Subscriber
from toolchat.core.errors import CallError
from toolchat.core.ledger import Ledger
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ValidatedCall, Validator
from toolchat.dialects.arguments import parse_object
from toolchat.gate.errors import CallBlockedError, CallDeniedError
from toolchat.gate.grants import Grants
from toolchat.gate.masked import writes_the_mask
from toolchat.gate.parts import Gate
from toolchat.gate.policy import SWITCHED_OFF
from toolchat.gate.repeats import fingerprint_of
from toolchat.gate.review import review_rule
from toolchat.gate.rules.address import is_on_same_host
from toolchat.gate.undo.snapshots import digests_of
from toolchat.gate.validate import validate_call
from toolchat.sdk.api import Preview
from toolchat.sdk.resources import Resources
from toolchat.util.masking import MASK

_NOBODY = "nobody to ask"
_THE_USER = "the user"
_RUN_AGAIN = "a change that is run again always asks"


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
    tools: Sequence[ToolSpec] = ()
    """A rule that the user grants is checked against these."""
    always_ask: bool = False
    """A call that changes anything asks, even if a rule allows it."""
    times_asked: int = field(default=0, init=False)

    async def decide(self, call: ValidatedCall) -> Permission:
        """Return the permission to run, or raise CallBlockedError."""
        verdict = await self._judge(call)
        # No rule can lift either of these reasons to ask.
        objection = await self._check_repeat(call) or await self._check_mask(call)
        if objection is not None:
            if self.approver is None:
                raise CallDeniedError(f"not run: {objection}", by=_NOBODY)
            verdict = Verdict("ask", objection, sensitive=verdict.sensitive)

        if verdict.action == "run" and self.always_ask and call.spec.effect != "read":
            verdict = Verdict("ask", _RUN_AGAIN, sensitive=verdict.sensitive)

        if verdict.action == "run":
            return Permission(call=call, by=verdict.reason, sensitive=verdict.sensitive)
        if self.approver is None:
            raise self._deny_unattended(call, verdict)
        return await self._ask(self.approver, call, verdict)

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
        """Raise CallDeniedError if the tool is switched off. Unlike `confirm`, this never waits."""
        if not self.gate.policy.switches.is_enabled(call.spec.name):
            raise CallDeniedError.by_policy(SWITCHED_OFF)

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

    async def _check_repeat(self, call: ValidatedCall) -> str | None:
        """Skip a pointless repeat, and return the reason to ask about a dangerous one."""
        if self.ledger is None or call.spec.repeatable:
            return None
        fingerprint = await asyncio.to_thread(fingerprint_of, call)
        if not self.ledger.has_run(fingerprint):
            return None
        if not self.ledger.has_changes_since(fingerprint):
            raise CallBlockedError(
                "skipped",
                "not run again: the same call already ran in this turn. Use its result",
            )
        if call.spec.effect != "irreversible":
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

    def _deny_unattended(self, call: ValidatedCall, verdict: Verdict) -> CallDeniedError:
        tool = call.spec.name
        rules = verdict.suggested_rules or (tool,)
        options = " ".join(f"--allow {shlex.quote(rule)}" for rule in rules)
        advice = f"{tool} was denied, with nobody to ask. To permit it: {options}"
        self.emit(ev.Notice(advice, "warning"))
        return CallDeniedError(
            f"denied: it needs approval ({verdict.reason}), and nobody is here to give it",
            by=_NOBODY,
        )

    async def _ask(self, approver: Approver, call: ValidatedCall, verdict: Verdict) -> Permission:
        self.times_asked += 1
        response = await approver(await self._build_request(call, verdict))
        if isinstance(response, Deny):
            message = "denied by the user"
            if response.reason:
                message += f": {response.reason}"
            raise CallDeniedError(message, by=_THE_USER, stop_turn=response.stop_turn)

        by = response.by
        if response.grant is not None and response.grant.rules:
            await self._grant(response.grant)
            by += f", with {', '.join(response.grant.rules)} {response.grant.scope}"
        shown = response.request
        return Permission(
            call=shown.call,
            by=by,
            was_asked=True,
            edited=shown.edited,
            sensitive=shown.verdict.sensitive,
            preview=shown.preview,
            file_digests=shown.file_digests,
        )

    async def _grant(self, grant: Grant) -> None:
        await asyncio.to_thread(self.grants.add, grant)
        roots = self.gate.policy.roots
        for text in grant.rules:
            rule = Rule.parse(text, grant.scope)
            warning = await asyncio.to_thread(review_rule, "allow", rule, self.tools, roots)
            if warning is not None:
                self.emit(ev.Notice(warning, "warning"))

    async def _build_request(self, call: ValidatedCall, verdict: Verdict) -> ApprovalRequest:
        # The digests come first, so that a change during the preview is noticed too.
        file_digests = {}
        if call.spec.effect != "read":
            file_digests = await asyncio.to_thread(digests_of, call.resources.paths)
        return ApprovalRequest(
            call=call,
            verdict=verdict,
            preview=await self._preview(call, verdict),
            file_digests=file_digests,
            revise=partial(self._revise, call.spec),
        )

    async def _preview(self, call: ValidatedCall, verdict: Verdict) -> Preview | None:
        context = await asyncio.to_thread(self.gate.context_for, call)
        try:
            return await self.validator.preview(call, context)
        except CallError as error:
            # If the tool foresees its failure, nobody need be asked. But the model would read
            # the error, and must not learn that way what a secret file holds.
            foresees_failure = not error.debug
            if foresees_failure and not verdict.sensitive:
                raise
            return Preview("", note=f"No preview: {error}")

    async def _revise(self, spec: ToolSpec, arguments: str) -> ApprovalRequest:
        call = await validate_call(self.validator, spec, parse_object(arguments))
        verdict = await self._judge_variant(call)
        await self._check_mask(call)
        return replace(await self._build_request(call, verdict), edited=True)
