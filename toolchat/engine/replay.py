"""A past session as the events that a live one would have shown, each at its recorded time."""

from collections import deque

from toolchat import events as ev
from toolchat.sessions.trace import Trace

LONGEST_IDLE_SECONDS = 1.5
"""Only the user's own pauses between turns are shortened."""


def timed_events(records: list[ev.Record]) -> list[tuple[float, ev.Event]]:
    """Each with the seconds to wait before it."""
    requests = iter(Trace(records).requests)
    timed: list[tuple[float, ev.Event]] = []
    deltas: deque[tuple[float, ev.Event]] = deque()
    clock = records[0].at if records else 0

    def add(at: float, event: ev.Event) -> None:
        nonlocal clock
        wait, clock = max(0, at - clock), max(clock, at)
        idle = isinstance(event, ev.TurnStarted | ev.CallTyped | ev.NoteAdded)
        timed.append((min(wait, LONGEST_IDLE_SECONDS) if idle else wait, event))

    for at, event in records:
        while deltas and (deltas[0][0] <= at or isinstance(event, ev.ReplyEnded)):
            add(*deltas.popleft())
        if isinstance(event, ev.RequestSent):
            deltas.extend((at + seconds, delta) for seconds, delta in next(requests).deltas())
        if not isinstance(event, ev.StreamReceived):
            add(at, event)
    return timed
