"""Places each request and call on the scale of its turn.

The scale has only the time in which a request or a call was running. The rest is the user's: an
approval, a pause at a limit, or a night between a crash and a retry. Any would dwarf the work.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toolchat.sessions.trace import AnyStep, CallStep, MessageStep, RequestStep

MIN_TURN_SECONDS = 0.001

_TimedStep = RequestStep | CallStep


class Span(NamedTuple):
    """Both numbers are shares of the turn's time."""

    start: float
    length: float


def lay_out_waterfall(steps: Sequence[AnyStep]) -> dict[int, Span]:
    """Return the span of each request and call, under the step's `id`."""
    spans = {}
    for turn in _split_turns(steps):
        spans.update(_lay_out_turn(turn))
    return spans


def _split_turns(steps: Sequence[AnyStep]) -> Iterator[list[_TimedStep]]:
    turn: list[_TimedStep] = []
    for step in steps:
        if not isinstance(step, MessageStep):
            turn.append(step)
        elif step.speaker == "user":
            yield turn
            turn = []
    yield turn


def _lay_out_turn(turn: list[_TimedStep]) -> dict[int, Span]:
    starts = {}
    busy_seconds = 0.0
    busy_until = 0.0
    for step in sorted(turn, key=lambda step: step.at):
        overlap = max(0, busy_until - step.at)
        start = busy_seconds - overlap
        starts[id(step)] = start
        busy_seconds = max(busy_seconds, start + step.seconds)
        busy_until = max(busy_until, step.at + step.seconds)

    total = max(busy_seconds, MIN_TURN_SECONDS)
    return {id(step): Span(starts[id(step)] / total, step.seconds / total) for step in turn}
