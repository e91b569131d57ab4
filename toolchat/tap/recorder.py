"""Records a program's requests and their replies, each in the session of its conversation."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from toolchat.core import events as ev
from toolchat.core.broadcast import Subscriber
from toolchat.core.errors import ToolchatError
from toolchat.dialects.foreign.parsed import Reply
from toolchat.engine.parts import Parts
from toolchat.engine.quoting import end_open_calls, quote_parts
from toolchat.tap.conversation import TappedConversation
from toolchat.tap.flow import Flow, ProgramRequest
from toolchat.tap.outlines import Outline
from toolchat.tap.recording import Recording
from toolchat.tap.requests import ReadRequest, read_request
from toolchat.tap.session import TappedSession
from toolchat.tap.sessions import TappedSessions
from toolchat.tap.threads import Placement, Thread, Threads

_MAX_CATCH_UP_SECONDS = 10


class Recorder:
    def __init__(
        self,
        parts: Parts,
        publish: Subscriber,
        on_change: Callable[[TappedConversation], None],
    ) -> None:
        """`on_change` hears of a new conversation, and of each start and end of a reply."""
        self._settings = parts.settings
        self._masker = parts.settings.environment.masker
        self._publish = publish
        self._on_change = on_change
        self._threads = Threads()
        self._sessions = TappedSessions(parts, publish)
        self._recordings: set[Recording] = set()
        # A request may build on the one before it, so they are placed in the order they came in.
        self._placing = asyncio.Lock()
        self._has_reported_fault = False

    @property
    def conversations(self) -> Sequence[TappedConversation]:
        """These are the conversations so far, the oldest first."""
        return self._sessions.all

    async def watch(self, flow: Flow) -> None:
        """Record a flow. Whatever goes wrong costs only the record, and is told in a notice."""
        try:
            recording = await self._begin(flow.request, is_held=False)
            try:
                await recording.read(flow, is_watching=True)
            finally:
                recording.close(was_passed_on=True)
        except Exception as error:
            self._report(error)

    async def begin(self, request: ProgramRequest) -> Recording:
        """Record a request in its conversation, or raise ToolchatError if it cannot be read."""
        return await self._begin(request, is_held=True)

    async def close(self) -> None:
        """End what each conversation leaves open, and save and release its session."""
        async with self._placing:
            for recording in list(self._recordings):
                recording.close(was_passed_on=False)
            await self._sessions.close()

    async def _begin(self, program_request: ProgramRequest, *, is_held: bool) -> Recording:
        async with self._placing:
            request = await read_request(program_request, self._settings)
            if request.problem and is_held:
                raise ToolchatError(request.problem)
            if not is_held:  # A held program would have to wait too.
                await self._sessions.wait_for_disk()
            await self._catch_up()
            placement, remark = await self._place(request.outline)

            thread = self._threads.begin(placement)
            if placement.continued is None:
                self._sessions.new()
            session = self._sessions.all[thread.number]
            try:
                recording = self._record(request, placement, session, thread)
            except Exception:
                self._sessions.put_back(session)
                raise
            self._recordings.add(recording)
            if request.problem:
                remark = f"The request is recorded, but could not be read. {request.problem}"
            if remark:
                level: ev.Level = "warning" if request.problem else "info"
                session.log.emit(ev.Notice(self._masker.mask(remark), level))
            self._on_change(session)
            return recording

    async def _catch_up(self) -> None:
        """A program can answer a reply before that is recorded, since it never waits for us."""
        behind = [recording.closed for recording in self._recordings if recording.is_behind]
        if behind:
            await asyncio.wait(behind, timeout=_MAX_CATCH_UP_SECONDS)

    async def _place(self, outline: Outline) -> tuple[Placement, str]:
        """Open the session that a request continues, if any. Say what the user should know."""
        placement = self._threads.find(outline)
        if placement.thread is None:
            if outline.previous_reply or outline.held_conversation:
                return placement, "The server holds an earlier history, which was not seen here."
            return placement, ""

        session = self._sessions.all[placement.thread.number]
        if placement.relation == "branch":
            return placement, f"This branches off the history of session {session.id}."
        if not await self._sessions.take(session):
            self._threads.forget(placement.thread)
            remark = f"This goes on from session {session.id}, which was resumed, deleted or lost."
            return Placement.new(outline), remark
        if placement.relation == "repeat":
            return placement, "The program has asked again, though it had a whole reply."
        return placement, ""

    def _record(
        self,
        request: ReadRequest,
        placement: Placement,
        session: TappedSession,
        thread: Thread,
    ) -> Recording:
        log = session.log
        quote_parts(log, placement.parts, self._masker)
        end_open_calls(log)
        if not log.history.is_in_turn:
            log.emit(ev.TurnStarted(None))
        on_close = partial(self._settle, thread, request.outline)
        return Recording(request, session, self._masker, on_close)

    def _settle(
        self,
        thread: Thread,
        outline: Outline,
        recording: Recording,
        answer: Reply | None,
        reply_id: str,
    ) -> None:
        self._recordings.discard(recording)
        if answer is None:
            self._threads.fail(thread, outline)
        else:
            self._threads.answer(thread, outline, answer, reply_id)
        self._sessions.put_back(recording.conversation)
        self._on_change(recording.conversation)

    def _report(self, error: Exception) -> None:
        """The same fault would probably come with every request, so only the log has them all."""
        problem = self._settings.environment.log.report(error)
        if not self._has_reported_fault:
            self._has_reported_fault = True
            self._publish(
                ev.Notice(f"A request was passed on, but not recorded. {problem}", "error")
            )
