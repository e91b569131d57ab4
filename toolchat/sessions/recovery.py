"""Closes what a killed toolchat, or a fork from the middle of a turn, left open."""

from collections.abc import Iterable
from dataclasses import replace

from toolchat.core import events as ev
from toolchat.sessions.recorded_dialect import dialect_of
from toolchat.sessions.store import Store

OUTCOME_UNKNOWN = (
    "[error] outcome unknown: toolchat stopped while this call was running. "
    "Check before you repeat it."
)
NOT_STARTED = "[error] not run: the turn was interrupted before this call started"
NO_RESULT_SEEN = "[The call was passed on to the program, which sent no result for it.]"
INTERRUPTED = ev.TurnEnded("cancelled", "This turn was interrupted.")


class OpenEnds:
    """The turn, the request and the calls that a session's records begin and do not end."""

    def __init__(self, records: Iterable[ev.Record]) -> None:
        self.request: ev.RequestSent | None = None
        self._is_in_turn = False
        self._has_started_by_call: dict[int, bool] = {}
        self._passed_on: set[int] = set()
        for record in records:
            self._apply(record.event)

    def closing_events(self, chunks: Iterable[str], turn_end: ev.TurnEnded) -> list[ev.Event]:
        """Return the events that end it all. `chunks` are what the open request had received."""
        closing: list[ev.Event] = []
        has_started_by_call = dict(self._has_started_by_call)
        if self.request:
            reply = _decode_partial_reply(self.request, chunks)
            closing.append(reply)
            for call in reply.calls:
                has_started_by_call[call.number] = False

        for number, has_started in has_started_by_call.items():
            if number in self._passed_on:
                closing.append(ev.CallEnded(number, "passed_on", NO_RESULT_SEEN))
            elif has_started:
                closing.append(ev.CallEnded(number, "unknown", OUTCOME_UNKNOWN))
            else:
                closing.append(ev.CallEnded(number, "cancelled", NOT_STARTED))

        if self._is_in_turn:
            closing.append(ev.TurnEnded("done") if self._awaits_program else turn_end)
        return closing

    @property
    def _awaits_program(self) -> bool:
        """Nothing of toolchat's was cut short, if a tapped program has all the open calls."""
        open_calls = self._has_started_by_call.keys()
        return self.request is None and bool(open_calls) and open_calls <= self._passed_on

    def _apply(self, event: ev.Event) -> None:
        match event:
            case ev.TurnStarted():
                self._is_in_turn = True
            case ev.TurnEnded():
                self._is_in_turn = False
            case ev.RequestSent():
                self.request = event
            case ev.ReplyEnded():
                self.request = None
                for call in event.calls:
                    self._has_started_by_call[call.number] = False
            case ev.CallTyped():
                self._has_started_by_call[event.call.number] = False
            case ev.CallRunning():
                self._has_started_by_call[event.call] = True
            case ev.CallPassedOn():
                self._passed_on.add(event.call)
            case ev.CallEnded():
                self._has_started_by_call.pop(event.call, None)


def _decode_partial_reply(request: ev.RequestSent, chunks: Iterable[str]) -> ev.ReplyEnded:
    decoder = dialect_of(request).new_decoder(request.first_call)
    if request.sender != "toolchat":
        decoder.read_literally()
    for lines in chunks:
        decoder.feed(lines)
    decoder.close()
    return replace(decoder.reply(), ending="cancelled", problem="")


def find_closing_events(store: Store, session_id: str, records: list[ev.Record]) -> list[ev.Event]:
    """Return the events that a stored session lacks if its writer was killed."""
    open_ends = OpenEnds(records)
    chunks = []
    if open_ends.request:
        chunks = store.read_last_stream(session_id)
    return open_ends.closing_events(chunks, INTERRUPTED)


def read_closed(store: Store, session_id: str, *, streams: bool) -> list[ev.Record]:
    """Read a session as its next writer will close it, unless a writer is at work on it now."""
    records = store.read_records(session_id, streams=streams)
    closing = find_closing_events(store, session_id, records)
    if not closing or store.is_open(session_id):
        return records
    last_at = records[-1].at
    return records + [ev.Record(last_at, event) for event in closing]
