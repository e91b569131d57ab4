"""Turns a past session into the events that a live one would have shown, each at its time."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from toolchat.core import events as ev
from toolchat.core.status import CallTraffic
from toolchat.sessions.saved_setup import without_setups
from toolchat.sessions.trace import Trace

# Only the user's own pauses are shortened. They come before these events.
MAX_IDLE_SECONDS = 1.5
_USER_ACTIONS = (ev.TurnStarted, ev.CallTyped, ev.NoteAdded)


class TimedEvent(NamedTuple):
    """An event, with the seconds to wait before showing it."""

    wait: float
    event: ev.Event


def timed_events(records: list[ev.Record]) -> list[TimedEvent]:
    """Decode every stream of a session. In a long one that takes a while, so use a thread."""
    records = without_setups(records)
    if not records:
        return []

    timed = []
    clock = records[0].at
    for at, event in _with_traffic(list(_with_deltas(records))):
        wait = max(0, at - clock)
        clock = max(clock, at)
        if isinstance(event, _USER_ACTIONS):
            wait = min(wait, MAX_IDLE_SECONDS)
        timed.append(TimedEvent(wait, event))
    return timed


def _with_deltas(records: list[ev.Record]) -> Iterator[ev.Record]:
    """Put the deltas that each raw stream decodes to in its place."""
    requests = iter(Trace(records).requests)
    deltas: deque[ev.Record] = deque()
    for record in records:
        ends_reply = isinstance(record.event, ev.ReplyEnded)
        while deltas and (ends_reply or deltas[0].at <= record.at):
            yield deltas.popleft()

        if isinstance(record.event, ev.RequestSent):
            for seconds, delta in next(requests).decode_deltas():
                deltas.append(ev.Record(record.at + seconds, delta))
        if not isinstance(record.event, ev.StreamReceived):
            yield record


def _with_traffic(records: list[ev.Record]) -> Iterator[ev.Record]:
    """Put each line of an MCP call's traffic where it came, while the call was running."""
    traffic = {event.call: event.traffic for _, event in records if isinstance(event, ev.CallEnded)}
    pending: deque[ev.Record] = deque()
    for record in records:
        while pending and pending[0].at <= record.at:
            yield pending.popleft()
        yield record

        if isinstance(record.event, ev.CallRunning):
            call = record.event.call
            lines = traffic.get(call, [])
            pending += [ev.Record(line.at, CallTraffic(call, [line])) for line in lines]
            pending = deque(sorted(pending, key=lambda each: each.at))
