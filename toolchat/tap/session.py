"""The session of one tapped conversation, which is in memory only while it is in use."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from toolchat.core import events as ev
from toolchat.core.broadcast import Broadcaster, Subscriber
from toolchat.core.errors import ToolchatError
from toolchat.core.failures import has_call_failed
from toolchat.core.status import SessionOpened
from toolchat.engine.parts import Parts
from toolchat.engine.session_status import SessionStatus
from toolchat.sessions.bodies import apply_diff, make_diff
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.log import SessionLog
from toolchat.sessions.recovery import NO_RESULT_SEEN
from toolchat.sessions.saved_setup import without_setups
from toolchat.sessions.store import Ending, Store
from toolchat.sessions.writer import SessionWriter
from toolchat.tap.requests import ReadRequest
from toolchat.util.text import one_line
from toolchat.util.threads import finish_in_thread

MAX_TITLE_CHARS = 400


@dataclass
class _Open:
    log: SessionLog
    writer: SessionWriter
    pieces: list[str] = field(default_factory=list)
    """These join into the latest request."""
    live: list[ev.Event] = field(default_factory=list)
    """These have come of the reply that is on its way, for whoever starts to follow now."""


@dataclass(frozen=True)
class _Released:
    status: SessionStatus
    last_row: int
    closing: list[ev.Event]
    """These end what the session has left open, if no further request comes."""


class TappedSession:
    """This is the `TappedConversation` that front ends get, and more for the recorder."""

    def __init__(self, parts: Parts, store: Store, on_saving: Callable[[str], None]) -> None:
        self.title = ""
        self.model = ""
        self.is_busy = False
        self.unsaved_chars = 0
        """While saving fails, about this much waits in memory."""
        self.edits: dict[int, dict[str, object]] = {}
        """The user has changed the arguments of these calls of the latest reply."""
        self._has_failed = False
        self._faulty_calls: dict[int, ev.CallPassedOn] = {}
        """These await their results, and the program may yet forgive some."""
        self._parts = parts
        self._store = store
        self._on_saving = on_saving
        self._info = SessionInfo.new(parts.settings.workspace)
        self._events = Broadcaster()
        self._releasing: asyncio.Task[None] | None = None
        writer = self._new_writer()
        self._state: _Open | _Released = _Open(self._new_log(writer, []), writer)
        parts.sessions.track_writer(self.id, writer)

    # For front ends

    @property
    def id(self) -> str:
        return self._info.id

    @property
    def has_failure(self) -> bool:
        return self._has_failed or bool(self._faulty_calls)

    @property
    def status(self) -> SessionStatus:
        if isinstance(self._state, _Released):
            return self._state.status
        return SessionStatus.of(self._state.log, self._parts.gate.limits)

    async def follow(self, subscriber: Subscriber) -> Callable[[], None]:
        state = self._state
        later = list(state.live) if isinstance(state, _Open) else []
        stop_collecting = self._events.subscribe(later.append)
        try:
            # Either way of reading notes its end before it first waits.
            if isinstance(state, _Open):
                records = await state.writer.read_records(streams=False)
            else:
                records = await asyncio.to_thread(self._read_saved, state.last_row)
        finally:
            stop_collecting()
        subscriber(SessionOpened([record.event for record in without_setups(records)]))
        for event in later:
            subscriber(event)
        return self._events.subscribe(subscriber)

    async def flush(self) -> bool:
        if self._releasing is not None:
            await asyncio.shield(self._releasing)
        if isinstance(self._state, _Released):
            return self._state.status.saving_problem is None
        return await self._state.log.flush()

    # For the recorder

    @property
    def log(self) -> SessionLog:
        return self._open.log

    @property
    def has_unsaved(self) -> bool:
        return self._open.writer.has_unsaved

    def record_request(self, request: ReadRequest, pieces: list[str], sender: ev.Sender) -> None:
        self.model = request.profile.model
        self.edits = {}
        diff = make_diff(self._open.pieces, pieces)
        apply_diff(self._open.pieces, diff)  # Unlike `pieces`, this shares its text with the log.
        self.log.emit(
            ev.RequestSent(
                url=request.url,
                api=request.profile.api,
                model=self.model,
                first_call=self.log.history.next_call_number,
                body=diff,
                sender=sender,
            )
        )

    def end(self) -> None:
        """End the open calls and the turn, since no further request will come."""
        for event in self._list_closing_events():
            self.log.emit(event)

    def release(self) -> asyncio.Task[None]:
        """Start to save the session and to free its lock and memory. What is unsaved is lost."""
        if self._releasing is None:
            self._releasing = asyncio.create_task(self._release())
        return self._releasing

    async def reopen(self) -> bool:
        """Take the session back, unless a part is lost or another toolchat has touched it."""
        if self._releasing is not None:
            await asyncio.shield(self._releasing)
        state = self._state
        if isinstance(state, _Open):
            return True
        if state.status.saving_problem is not None:
            return False

        writer = self._new_writer()
        try:
            self._state = await finish_in_thread(lambda: self._load(writer, state.last_row))
        except ToolchatError:
            return False
        finally:
            if self._state is state:
                await writer.close()
        self._parts.sessions.track_writer(self.id, writer)
        return True

    def take_ending(self) -> Ending | None:
        """Return what a released session lacks to be whole. Its followers hear of it now."""
        state = self._state
        if not isinstance(state, _Released) or not state.closing or state.status.saving_problem:
            return None
        for event in state.closing:
            self._events.publish(event)
        records = [ev.Record(time.time(), event) for event in state.closing]
        self._state = _Released(state.status, state.last_row, [])
        return Ending(self.id, state.last_row, records)

    @property
    def _open(self) -> _Open:
        assert isinstance(self._state, _Open)
        return self._state

    def _new_writer(self) -> SessionWriter:
        log = self._parts.settings.environment.log
        return SessionWriter(self._info, self._store, log, self._publish)

    def _new_log(self, writer: SessionWriter, past: list[ev.Record]) -> SessionLog:
        masker = self._parts.settings.environment.masker
        return SessionLog(self._info, masker, self._publish, writer, past)

    def _read_saved(self, last_row: int) -> list[ev.Record]:
        return self._store.read_records(self.id, streams=False, last_row=last_row)

    def _load(self, writer: SessionWriter, last_row: int) -> _Open:
        """There is no recovery, since what is open was left so on purpose. This blocks."""
        writer.take_session()
        if writer.last_saved_row != last_row:
            raise ToolchatError("The session was resumed or deleted.")
        records = self._read_saved(last_row)
        loaded = _Open(self._new_log(writer, records), writer)
        for _, event in records:
            if isinstance(event, ev.RequestSent):
                apply_diff(loaded.pieces, event.body)
        return loaded

    async def _release(self) -> None:
        writer = self._open.writer
        await writer.close()
        self._state = _Released(self.status, writer.last_saved_row, self._list_closing_events())
        self._releasing = None  # A tap keeps every session, and need not keep a task for each.
        self.unsaved_chars = 0
        if writer.problem is None:
            self._on_saving("")

    def _list_closing_events(self) -> list[ev.Event]:
        history = self.log.history
        closing: list[ev.Event] = [
            ev.CallEnded(number, "passed_on", NO_RESULT_SEEN, answered_by="program")
            for number in history.open_calls
        ]
        if history.is_in_turn:
            closing.append(ev.TurnEnded("done"))
        return closing

    def _publish(self, event: ev.Event) -> None:
        match event:
            case ev.TextDelta() | ev.ReasoningDelta() | ev.CallStarted() | ev.ArgumentsDelta():
                self._open.live.append(event)
            case ev.ReplyEnded():
                self._open.live.clear()
            case ev.TurnStarted(text=str(text)) if not self.title:
                self.title = one_line(text, MAX_TITLE_CHARS)
            case ev.CallPassedOn() if event.fault:
                self._faulty_calls[event.call] = event
            case ev.CallEnded():
                faulty = self._faulty_calls.pop(event.call, None)
                self._has_failed |= event.state == "denied" or has_call_failed(faulty, event)
            case ev.TurnEnded(outcome="failed"):
                self._has_failed = True
            case ev.CallDecided(edited=dict(edited)):
                self.edits[event.call] = edited
            case ev.RequestSent():
                self._count_unsaved(sum(len(step) for step in event.body if isinstance(step, str)))
            case ev.StreamReceived():
                self._count_unsaved(sum(len(lines) for _, lines in event.chunks))
            case ev.SavingChanged():
                self.unsaved_chars = 0
                self._on_saving(event.problem)
        self._events.publish(event)

    def _count_unsaved(self, chars: int) -> None:
        if self.log.saving_problem is not None:
            self.unsaved_chars += chars
