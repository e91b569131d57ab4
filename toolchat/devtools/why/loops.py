"""Finds where a model makes the same calls again and learns nothing from them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from toolchat.sdk.exact_json import write_json
from toolchat.sessions.trace import AnyStep, CallStep, MessageStep

MIN_LOOP_REPLIES = 3
MIN_POLLING_REPLIES = 10

# A result with one of these words invites the same call again.
_NOT_READY = re.compile(
    r"\b(pending|queued|running|processing|waiting|in[ _]progress|not (yet )?ready)\b",
    re.IGNORECASE,
)
_MAX_STATUS_CHARS = 400


def find_loops(steps: Sequence[AnyStep]) -> Iterator[list[CallStep]]:
    """Yield the repeated calls of each turn that has a loop."""
    turn: list[CallStep] = []
    for step in (*steps, None):
        if isinstance(step, CallStep):
            if step.request is not None:
                turn.append(step)
        elif step is None or (isinstance(step, MessageStep) and step.speaker == "user"):
            repeats = {call.call.number: call for call in _list_repeats(turn)}
            if repeats:
                yield [repeats[number] for number in sorted(repeats)]
            turn = []


def _list_repeats(turn: list[CallStep]) -> Iterator[CallStep]:
    yield from (step for step in turn if step.state == "skipped")

    # The gate skips a needless repeat. One that it lets run is meant, unless it never ends.
    met_limit = any(step.ended and step.ended.limit == "calls" for step in turn)
    results: dict[str, str] = {}
    streaks: defaultdict[str, list[CallStep]] = defaultdict(list)
    loops: dict[str, list[CallStep]] = {}
    for step in turn:
        if step.ended is None or step.state != "done":
            continue
        identity = _identify(step)
        if results.get(identity) != step.ended.result:
            # Something is new. If it is this call's result, then the model was polling.
            results[identity] = step.ended.result
            streaks.clear()
            loops.pop(identity, None)
        streak = streaks[identity]
        if streak and streak[-1].request is step.request:
            continue
        streak.append(step)
        is_unguarded = met_limit or step.ended.answered_by != "tool"
        is_polling = _NOT_READY.search(step.ended.result, 0, _MAX_STATUS_CHARS)
        least = MIN_POLLING_REPLIES if is_polling else MIN_LOOP_REPLIES
        if len(streak) >= least and is_unguarded:
            loops[identity] = streak
    for streak in loops.values():
        yield from streak[1:]


def _identify(step: CallStep) -> str:
    values = step.values
    arguments = step.arguments if values is None else write_json(values, sort_keys=True)
    return f"{step.tool} {arguments}"
