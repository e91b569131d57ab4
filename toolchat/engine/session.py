"""The open session: every event passes through here, to the history, the store and whoever listens."""

import time
from collections.abc import Callable

from toolchat import events as ev
from toolchat.engine.ledger import Ledger
from toolchat.history import History
from toolchat.sessions.database import StoreError
from toolchat.sessions.recovery import closing_events
from toolchat.sessions.store import SessionInfo, Store
from toolchat.wire import bodies

Listener = Callable[[ev.Event], None]


class Session:
    def __init__(self, info: SessionInfo, store: Store | None) -> None:
        """With no store, nothing is kept."""
        self.info = info
        self.history = History()
        self.ledger = Ledger()
        self.listener: Listener = lambda event: None
        self.past: list[ev.Event] = []
        """What had happened when it was opened."""
        self.unsaved: list[ev.Record] = []
        self.saving_problem = ""
        self.last_request: list[str] = []
        self.context_tokens = 0
        self.revision = 0
        """Grows with every event that is stored."""
        self.turn_key = ""
        """Groups a turn's file changes for undo."""
        self._store = store
        self._release: Callable[[], None] | None = None
        self._in_turn = False

    @classmethod
    def resume(cls, info: SessionInfo, store: Store) -> "Session":
        session = cls(info, store)
        session._release = store.lock(info.id).release
        try:
            records = store.records(info.id, streams=False)
            closing = closing_events(records, lambda: store.last_stream(info.id))
        except StoreError:
            session.close()
            raise
        for at, event in records:
            session._apply(at, event)
        for event in closing:
            session.emit(event)
        session.past = [record.event for record in records] + closing
        return session

    def emit(self, event: ev.Event, *, more_follows: bool = False) -> None:
        """With `more_follows`, the event is saved in one write with the next."""
        if isinstance(event, ev.DELTAS):  # Thousands a second, and nothing here depends on them.
            self.listener(event)
            return
        at = time.time()
        self._apply(at, event)
        is_chatter = isinstance(event, ev.Notice) and not self._in_turn
        if not isinstance(event, ev.Passing) and not is_chatter:
            self.unsaved.append(ev.Record(at, event))
            if not more_follows:
                self.save()
        self.listener(event)

    def emit_if_saved(self, event: ev.Event) -> bool:
        """For what must not happen unrecorded."""
        self.unsaved.append(record := ev.Record(time.time(), event))
        if not self.save():
            self.unsaved.pop()
            return False
        self._apply(*record)
        self.listener(event)
        return True

    def save(self) -> bool:
        """What cannot be written stays in memory, in order, for the next try."""
        problem = ""
        try:
            if self._store and self.unsaved:
                self._release = self._release or self._store.lock(self.info.id).release
                self._store.append(self.info, self.unsaved)
            self.unsaved = []
        except StoreError as error:
            problem = str(error)
        if problem != self.saving_problem:
            self.saving_problem = problem
            self.listener(ev.SavingChanged(problem))
        return not problem

    def close(self) -> None:
        self.save()
        if self._release:
            self._release()
            self._release = None

    def _apply(self, at: float, event: ev.Event) -> None:
        self.history.apply(event)
        self.ledger.apply(event)
        self.revision += not isinstance(event, ev.Passing | ev.StreamReceived)
        match event:
            case ev.RequestSent():
                bodies.advance(self.last_request, event.body)
            case ev.ReplyEnded(usage=ev.Usage() as usage):
                self.context_tokens = usage.input + usage.output
            case ev.TurnStarted(text=str()) | ev.CallTyped():
                self.turn_key = f"{self.info.id} {at}"
        if isinstance(event, ev.TurnStarted | ev.TurnEnded):
            self._in_turn = isinstance(event, ev.TurnStarted)
