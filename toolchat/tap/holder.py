"""Holds each reply until its calls are decided, and asks the model again after a denial."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from toolchat.core import events as ev
from toolchat.core.approval import ApprovalRequest, ApprovalResponse
from toolchat.core.broadcast import Subscriber
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import Json
from toolchat.dialects.deliveries.frames import UnclearReplyError
from toolchat.dialects.gating import list_builtin_tools, write_retry
from toolchat.engine.parts import Parts
from toolchat.tap.conversation import TappedConversation
from toolchat.tap.decisions import Decisions, ReplyDecider
from toolchat.tap.flow import FlowError, HeldFlow
from toolchat.tap.held_reply import HeldReply
from toolchat.tap.policy import TapPolicy
from toolchat.tap.recorder import Recorder
from toolchat.tap.recording import Recording
from toolchat.util.text import to_json

# A front end is asked about one call at a time. The question is cancelled if the program gives up.
TapApprover = Callable[[TappedConversation, ApprovalRequest], Awaitable[ApprovalResponse]]

MAX_RETRIES = 3

_BAD_BODY_STATUSES = (400, 413, 422)
_RETRY_REFUSED = "A call was denied, and the server refused the relay's own request that says so."
_BACKGROUND = (
    "A background response is refused while calls are gated, since its calls would come by "
    "another request. Send it without `background`."
)
_EDIT_NOT_STORED = (
    "The server has stored the call as the model wrote it. If the program goes on from that "
    "stored reply, the model will take the result for that of its own arguments."
)


class _RefusalError(ToolchatError):
    """The program gets these words as an error, in place of any reply."""


class Holder:
    def __init__(
        self,
        parts: Parts,
        recorder: Recorder,
        approver: TapApprover | None,
        publish: Subscriber,
    ) -> None:
        """With no approver, a call that would ask is denied."""
        self._recorder = recorder
        self._approver = approver
        self._publish = publish
        self._masker = parts.settings.environment.masker
        self._log = parts.settings.environment.log
        self._policy = TapPolicy(parts.settings, parts.gate.policy)
        self._asking = asyncio.Lock()
        self._warned: set[str] = set()

    async def hold(self, flow: HeldFlow) -> None:
        """Release a reply whose calls are all permitted, or else give the program an error."""
        try:
            await self._record_and_gate(flow)
        except FlowError as error:  # The session has the cause, or the program has left.
            await flow.refuse(str(error))
        except ToolchatError as error:
            await self._refuse(flow, str(error))
        except Exception as error:
            await self._refuse(flow, self._log.report(error))

    async def _refuse(self, flow: HeldFlow, message: str) -> None:
        message = self._masker.mask(message)
        self._publish(ev.Notice(f"The program got an error. {message}", "warning"))
        await flow.refuse(message)

    async def _record_and_gate(self, flow: HeldFlow) -> None:
        try:
            recording = await self._recorder.begin(flow.request)
        except ToolchatError as error:
            raise _RefusalError(
                f"The request was not sent, as it cannot be gated. {error}"
            ) from None
        was_passed_on = False
        problem = ""
        try:
            await self._gate(flow, recording)
            was_passed_on = True
        except _RefusalError as refusal:
            problem = f"The program got an error. {refusal}"
            raise
        finally:
            recording.close(was_passed_on=was_passed_on, problem=problem)

    async def _gate(self, flow: HeldFlow, recording: Recording) -> None:
        if recording.parsed.is_background:
            raise _RefusalError(_BACKGROUND)
        await self._review_rules(recording)

        body = recording.body
        for retries in range(MAX_RETRIES + 1):
            held = await self._read(flow, recording, is_retry=retries > 0)
            decisions = await self._decide(held, recording)
            if not decisions.denials:
                await self._release(flow, recording, held, decisions, is_retry=retries > 0)
                return
            held.record_denials(decisions)
            body = await self._write_retry(flow, body, held, decisions, retries)
            data = await asyncio.to_thread(_encode, body)
            recording.record_retry(data)
            await flow.resend(data)

    async def _review_rules(self, recording: Recording) -> None:
        tools = [*recording.parsed.tools, *list_builtin_tools(recording.body)]
        for warning in await asyncio.to_thread(self._policy.review, tools):
            self._warn_once(ev.Notice(warning, "warning"))

    def _warn_once(self, notice: ev.Notice) -> None:
        text = self._masker.mask(notice.text)
        if text not in self._warned:
            self._warned.add(text)
            self._publish(replace(notice, text=text))

    async def _read(self, flow: HeldFlow, recording: Recording, *, is_retry: bool) -> HeldReply:
        reply, status, data = await recording.read(flow)
        if is_retry and status in _BAD_BODY_STATUSES:
            raise _RefusalError(f"{_RETRY_REFUSED} {reply.problem}")
        held = HeldReply(reply, recording.session, self._masker)
        try:
            await held.find_calls(flow.request.api, status, data, recording.parsed.tools)
        except UnclearReplyError as error:
            held.record_unclear()
            cause = f" {reply.problem}" if reply.interrupted else ""
            raise _RefusalError(
                f"The server's reply was withheld, since its calls are not certain: {error}.{cause}"
            ) from None
        return held

    async def _decide(self, held: HeldReply, recording: Recording) -> Decisions:
        approver = self._approver and partial(self._approver, recording.conversation)
        decider = ReplyDecider(
            calls=held.calls,
            policy=self._policy,
            masker=self._masker,
            approver=approver,
            asking=self._asking,
            warn=self._warn_once,
        )
        return await decider.decide()

    async def _release(
        self,
        flow: HeldFlow,
        recording: Recording,
        held: HeldReply,
        decisions: Decisions,
        *,
        is_retry: bool,
    ) -> None:
        try:
            changed = await held.rewrite(decisions, recording.body if is_retry else None)
        except UnclearReplyError as error:
            raise _RefusalError(f"The server's reply was withheld, since {error}.") from None
        held.record_approvals(decisions)
        parsed = recording.parsed
        is_stored = held.is_stored or parsed.previous_reply or parsed.held_conversation
        if is_stored and decisions.has_edits:
            recording.session.emit(ev.Notice(_EDIT_NOT_STORED, "warning"))
        await flow.release(changed)

    async def _write_retry(
        self,
        flow: HeldFlow,
        body: Json,
        held: HeldReply,
        decisions: Decisions,
        retries: int,
    ) -> Json:
        """Return the request that tells the model of a denial, unless the tries end here."""
        denied = held.describe_denial(decisions)
        if any(denial.stop_turn for denial in decisions.denials.values()):
            raise _RefusalError(f"{denied} The user stopped the turn.")
        if retries == MAX_RETRIES:
            raise _RefusalError(f"{denied} The model was asked again {retries} times, in vain.")
        try:
            withheld = held.as_round(decisions)
            return await asyncio.to_thread(write_retry, flow.request.api, body, withheld)
        except ToolchatError as error:
            raise _RefusalError(f"{denied} The model cannot be told. {error}") from None


def _encode(body: Json) -> bytes:
    return to_json(body).encode()
