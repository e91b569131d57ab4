"""Puts the model's request, the gate's steps and a server's traffic for one call in one order."""

from typing import NamedTuple

from toolchat.core.traffic import TrafficLine
from toolchat.sessions.trace import CallStep, describe_decision
from toolchat.util.formatting import pluralize


class Moment(NamedTuple):
    """Something that the model, the gate or the user did. `at` is in Unix seconds."""

    at: float
    source: str
    text: str


def list_moments(step: CallStep) -> list[Moment | TrafficLine]:
    """The order is that of the events, whatever the clock did meanwhile."""
    moments: list[Moment | TrafficLine] = []
    request = step.request
    if request is None:
        moments.append(Moment(step.made_at, "you", f"typed {step.call.tool}"))
    else:
        moments.append(Moment(request.at, "model", f"request {request.number} is sent"))
        moments.append(Moment(step.made_at, "model", f"calls {step.call.tool}"))
    if step.decided is not None:
        moments.append(Moment(step.at, "gate", describe_decision(step.decided)))

    ended = step.ended
    if ended is not None:
        moments += ended.traffic
        text = ended.state.replace("_", " ")
        if request is not None:
            text += f"; the model is given {pluralize(len(ended.shown), 'character')}"
        moments.append(Moment(step.ended_at, "gate", text))
    return moments
