"""Closes what a killed toolchat, or a fork from the middle of a turn, left open."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from toolchat import events as ev
from toolchat.sessions.store import Store
from toolchat.wire import decoder_for

UNKNOWN = "[error] outcome unknown: toolchat stopped while this call was running. Check before you repeat it."
NOT_STARTED = "[error] not run: the turn was interrupted before this call started"


def closing_events(records: list[ev.Record], last_stream: Callable[[], Iterable[ev.Event]]) -> list[ev.Event]:
    in_turn, request, started = False, None, dict[int, bool]()
    for _, event in records:
        match event:
            case ev.TurnStarted() | ev.TurnEnded():
                in_turn = isinstance(event, ev.TurnStarted)
            case ev.RequestSent():
                request = event
            case ev.ReplyEnded():
                request = None
                started.update((call.number, False) for call in event.calls)
            case ev.CallTyped():
                started[event.call.number] = False
            case ev.CallRunning():
                started[event.call] = True
            case ev.CallEnded():
                started.pop(event.call, None)
    closing: list[ev.Event] = []
    if request:
        closing.append(reply := _partial_reply(request, last_stream()))
        started.update((call.number, False) for call in reply.calls)
    for number, ran in started.items():
        closing.append(
            ev.CallEnded(number, "unknown", UNKNOWN) if ran else ev.CallEnded(number, "cancelled", NOT_STARTED)
        )
    if in_turn:
        closing.append(ev.TurnEnded("cancelled", "This turn was interrupted."))
    return closing


def _partial_reply(request: ev.RequestSent, stream: Iterable[ev.Event]) -> ev.ReplyEnded:
    decoder = decoder_for(request.api, request.first_call)
    for event in stream:
        for _, lines in event.chunks if isinstance(event, ev.StreamReceived) else ():
            decoder.feed(lines)
    decoder.close()
    return replace(decoder.reply(), ending="cancelled", problem="")


def read_closed(store: Store, session: str, *, streams: bool = True) -> list[ev.Record]:
    """A session to look at: closed as its next writer will close it, unless one is at work."""
    records = store.records(session, streams=streams)
    closing = closing_events(records, lambda: store.last_stream(session))
    if not closing or store.is_open(session):
        return records
    return records + [ev.Record(records[-1].at, event) for event in closing]
