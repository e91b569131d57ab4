"""Says whether a call runs unasked, and whether a permission still holds. It asks nobody."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from toolchat.core.approval import Verdict
from toolchat.core.definitions import describe_change, describe_definition
from toolchat.core.errors import CallError, ToolchatError
from toolchat.core.ledger import Ledger
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ValidatedCall
from toolchat.gate.errors import CallBlockedError, CallDeniedError
from toolchat.gate.grants import Grants
from toolchat.gate.masked import writes_the_mask
from toolchat.gate.parts import Gate
from toolchat.gate.policy import SWITCHED_OFF
from toolchat.gate.repeats import can_be_repeat, fingerprint_of, is_harmful_twice
from toolchat.gate.rules.address import is_on_same_host
from toolchat.gate.undo.snapshots import digests_of
from toolchat.sdk.api import Preview
from toolchat.sdk.resources import Resources
from toolchat.util.masking import MASK

NOBODY = "nobody to ask"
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


@dataclass(frozen=True, kw_only=True)
class Judge:
    """Applies the rules, and the checks that no rule can lift, to the calls of one batch."""

    gate: Gate
    grants: Grants
    ledger: Ledger | None
    list_tools: Callable[[], Sequence[ToolSpec]]
    is_attended: bool
    always_ask: bool

    async def bind_and_assess(self, call: ValidatedCall) -> Verdict:
        if call.spec.listed is not None:
            with suppress(ToolchatError):  # The verdict tells of a file that cannot be read.
                await asyncio.to_thread(self.grants.bind_open, self.list_tools())
        return await self.assess(call)

    async def assess(self, call: ValidatedCall) -> Verdict:
        """Say whether a call runs or asks, or raise if it does neither. This changes nothing."""
        verdict = await self.apply_rules(call)
        if call.spec.declaration:
            return Verdict("ask", _NO_CODE)
        # No rule can lift any of these reasons to ask.
        objection = await self._check_repeat(call) or await self._check_mask(call)
        if objection is not None:
            if not self.is_attended:
                raise CallDeniedError(f"not run: {objection}", by=NOBODY)
            return Verdict("ask", objection, sensitive=verdict.sensitive)
        if verdict.action == "run" and self.always_ask and call.spec.effect != "read":
            return Verdict("ask", _RUN_AGAIN, sensitive=verdict.sensitive)
        return verdict

    async def apply_rules(self, call: ValidatedCall) -> Verdict:
        """Apply the rules as they are now, and raise CallDeniedError if they deny the call."""
        judge = self.gate.policy.judge
        verdict = await asyncio.to_thread(judge, call, self.grants, attended=self.is_attended)
        if verdict.action == "deny":
            raise CallDeniedError.by_policy(verdict.reason)
        return verdict

    async def _judge_variant(self, call: ValidatedCall) -> Verdict:
        """Judge an edit or a redirect. Its denial is a CallError, and not the whole call's."""
        try:
            return await self.apply_rules(call)
        except CallDeniedError as denial:
            raise CallError(str(denial)) from None

    async def judge_edit(self, call: ValidatedCall) -> Verdict:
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
        # The user who retries after a failure has likely mended its cause.
        is_retry = self.ledger.was_retried_after_failure(fingerprint)
        if not is_retry and not self.ledger.has_changes_since(fingerprint):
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

    async def confirm(self, permission: Permission) -> None:
        """Raise CallBlockedError if the files or the rules have changed since the permission."""
        previewed = permission.file_digests
        if previewed and previewed != await asyncio.to_thread(digests_of, previewed):
            raise CallBlockedError(
                "not_run",
                "not run: the file changed after the preview. Read it again first",
            )
        verdict = await self.apply_rules(permission.call)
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
        listed = (each for each in self.list_tools() if not each.declaration)
        current = next((each for each in listed if each.name == judged.name), None)
        if current is None:
            return "its server dropped it"
        change = describe_change(describe_definition(judged), describe_definition(current))
        was_taken_back = judged.effect_source == "adopted" and current.effect != judged.effect
        if change is None and was_taken_back:
            return "its effect changed"
        return change
