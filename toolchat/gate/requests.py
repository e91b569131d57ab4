"""Gathers what the user is shown of a call that asks."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from toolchat.core.approval import ApprovalRequest, Verdict
from toolchat.core.errors import CallError
from toolchat.core.toolset import CallContext, ValidatedCall, Validator
from toolchat.dialects.calls.arguments import parse_object
from toolchat.gate.parts import Gate
from toolchat.gate.rules.wide import suggest_wide_grant
from toolchat.gate.undo.snapshots import digests_of
from toolchat.gate.validate import validate_call
from toolchat.sdk.api import Preview


@dataclass(frozen=True)
class RequestBuilder:
    gate: Gate
    validator: Validator
    judge_edit: Callable[[ValidatedCall], Awaitable[Verdict]]
    """This raises CallError if the user's edit may not run."""

    async def build(self, number: int, call: ValidatedCall, verdict: Verdict) -> ApprovalRequest:
        """Raise CallError if the tool foresees that the call will fail."""
        # The digests come first, so that a change during the preview is noticed too.
        file_digests = {}
        if call.spec.effect != "read":
            file_digests = await asyncio.to_thread(digests_of, call.resources.paths)
        context = await asyncio.to_thread(self.gate.context_for, call)
        return ApprovalRequest(
            number=number,
            call=call,
            verdict=verdict,
            preview=await self._preview(call, verdict, context),
            file_digests=file_digests,
            revise=partial(self._revise, number, call),
            wide_grant=suggest_wide_grant(call, verdict, is_sandboxed=bool(context.sandbox)),
        )

    async def _preview(
        self,
        call: ValidatedCall,
        verdict: Verdict,
        context: CallContext,
    ) -> Preview | None:
        try:
            return await self.validator.preview(call, context)
        except CallError as error:
            # If the tool foresees its failure, nobody need be asked. But the model would read
            # the error, and must not learn that way what a secret file holds.
            foresees_failure = not error.debug
            if foresees_failure and not verdict.sensitive:
                raise
            return Preview("", note=f"No preview: {error}")

    async def _revise(self, number: int, call: ValidatedCall, arguments: str) -> ApprovalRequest:
        edited = await validate_call(self.validator, call.spec, parse_object(arguments))
        verdict = await self.judge_edit(edited)
        return replace(await self.build(number, edited, verdict), edited=True)
