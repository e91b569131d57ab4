"""The record of one request of a tapped program, from its arrival until its reply has gone."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from toolchat.core import events as ev
from toolchat.dialects import dialect_for
from toolchat.dialects.foreign.parsed import Reply
from toolchat.tap.call_faults import ProgramTools
from toolchat.tap.flow import Flow
from toolchat.tap.masked_stream import mask_reply
from toolchat.tap.replies import ReplyReader
from toolchat.tap.requests import ReadRequest, split_masked
from toolchat.tap.session import TappedSession
from toolchat.util.masking import Masker
from toolchat.util.text import one_line, to_json

NOT_PASSED_ON = "The reply was not passed on to the program."
_CALL_NOT_PASSED_ON = "[error] not run: the call was not passed on to the program"
_MAX_NAME_CHARS = 80
_MAX_FAULT_CHARS = 400

# This hears of the whole reply that the program has got, or of None, and of the reply's id.
OnClose = Callable[["Recording", Reply | None, str], None]


class Recording:
    """One request of the program, with the relay's own tries after it. Always `close` it."""

    def __init__(
        self,
        request: ReadRequest,
        conversation: TappedSession,
        masker: Masker,
        on_close: OnClose,
    ) -> None:
        self.conversation = conversation
        self.session = conversation.log
        self.body = request.body
        """This is the program's body with nothing masked, and must not be stored."""
        self.parsed = request.parsed
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._request = request
        self._masker = masker
        self._on_close = on_close
        self._flow: Flow | None = None
        self._has_program_got_reply = False
        self._faulty: dict[int, ev.CallPassedOn] = {}
        self._reader = self._send(request.pieces, "program")

    @property
    def is_behind(self) -> bool:
        """The program is done with this request, and its record is about to catch up."""
        return self._has_program_got_reply or (self._flow is not None and self._flow.is_over)

    async def read(
        self, flow: Flow, *, is_watching: bool = False
    ) -> tuple[ev.ReplyEnded, int, bytes]:
        """Record the reply as it comes. Return it unmasked, with its HTTP status and its bytes.

        A failure is the reply's ending, and the status is 0 if nothing came. The calls of an
        interrupted reply are ended here.
        """
        self._flow = flow
        try:
            await self._reader.read(flow, is_watching=is_watching)
        finally:
            reply = self._reader.end()
        self._has_program_got_reply = is_watching
        if reply.calls and not reply.interrupted and not self._request.problem:
            self._faulty = await asyncio.to_thread(self._find_faults, reply)
        return reply, self._reader.status, bytes(self._reader.data)

    def record_retry(self, body: bytes) -> None:
        """Record the request that the relay sends after a denial. `read` then follows again."""
        self._cancel_open_calls()
        self._reader = self._send(split_masked(body, self._masker), "relay")

    def close(self, *, was_passed_on: bool, problem: str = "") -> None:
        """Say whether the last reply reached the program, and end its calls or turn to fit.

        If it did not, a `problem` makes the turn a failed one. Only the first call counts.
        """
        if self.closed.done():
            return
        self.closed.set_result(None)
        answer = None
        try:
            reply = self._reader.end()
            if was_passed_on and not reply.interrupted:
                answer = self._find_answer(reply)
                self._pass_on(reply)
            else:
                self._cancel_open_calls()
                self._end_unanswered(reply, problem)
        finally:
            self._on_close(self, answer, self._reader.reply_id)

    def _send(self, pieces: list[str], sender: ev.Sender) -> ReplyReader:
        self.conversation.record_request(self._request, pieces, sender)
        return ReplyReader(self._request, self.session, self._masker)

    def _find_answer(self, reply: ev.ReplyEnded) -> Reply | None:
        """Return the reply as the program has it. After an empty one, it may well try again."""
        if not (reply.text.strip() or reply.calls or reply.hosted or self._reader.reply_id):
            return None
        edits = self.conversation.edits
        calls = [
            replace(call, arguments=to_json(edits[call.number])) if call.number in edits else call
            for call in reply.calls
        ]
        return Reply(text=reply.text, calls=calls)

    def _pass_on(self, reply: ev.ReplyEnded) -> None:
        for call in reply.calls:
            if call.number in self.session.history.open_calls:
                self._pass_on_call(call)
        if not reply.calls and not reply.paused:
            self.session.emit(ev.TurnEnded("done"))

    def _pass_on_call(self, call: ev.Call) -> None:
        faulty = self._faulty.get(call.number)
        if faulty is None or call.number in self.conversation.edits:
            self.session.emit(ev.CallPassedOn(call.number))
            return
        self.session.emit(faulty)
        name = one_line(self._masker.mask(call.tool), _MAX_NAME_CHARS)
        text = f"Call {call.number} to {name} was passed on, though {faulty.fault}."
        self.session.emit(ev.Notice(text, "warning"))

    def _find_faults(self, reply: ev.ReplyEnded) -> dict[int, ev.CallPassedOn]:
        """Check the calls as they are stored, which is how `why` sees them. This blocks."""
        specs = {spec.name: spec for spec in self.parsed.tools}
        tools = ProgramTools.of(dialect_for(self._request.profile), self.body, specs)
        faulty = {}
        for call in mask_reply(reply, self._masker).calls:
            if tools.is_invented(call):
                fault = "the request offers no tool of that name"
                faulty[call.number] = ev.CallPassedOn(call.number, fault)
            elif misfit := tools.find_misfit(call, was_coped_with=False):
                misfit = one_line(self._masker.mask(misfit), _MAX_FAULT_CHARS).rstrip(".")
                fault = f"its arguments do not fit: {misfit}"
                is_forgivable = tools.find_misfit(call, was_coped_with=True) is None
                faulty[call.number] = ev.CallPassedOn(call.number, fault, is_forgivable)
        return faulty

    def _cancel_open_calls(self) -> None:
        for number in list(self.session.history.open_calls):
            self.session.emit(ev.CallEnded(number, "cancelled", _CALL_NOT_PASSED_ON))

    def _end_unanswered(self, reply: ev.ReplyEnded, problem: str) -> None:
        if reply.ending == "failed":
            problem = reply.problem or problem
        if problem:
            self.session.emit(ev.TurnEnded("failed", self._masker.mask(problem)))
        elif reply.ending == "cancelled":
            self.session.emit(ev.TurnEnded("cancelled", "Stopped."))
        else:
            self.session.emit(ev.TurnEnded("cancelled", NOT_PASSED_ON))
