"""Finds the places in a session where the model was asked, which is where a case can start."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.names import RESULT_READ, TOOL_SEARCH
from toolchat.sessions.trace import AnyStep, CallStep, MessageStep, RequestStep, Trace


@dataclass
class Moment:
    """A request with its reply, or a reply that a program's later request quotes."""

    position: int
    """The records before this one led to it."""
    turn: int
    request: RequestStep | None
    reply: ev.ReplyEnded | None
    calls: list[CallStep] = field(default_factory=list)
    has_failed_turn: bool = False
    """The turn failed on this reply, as when it has a call as text."""

    @property
    def is_answered(self) -> bool:
        return self.reply is not None and not self.reply.interrupted

    @property
    def is_search(self) -> bool:
        """A check lets the model search again by itself."""
        return bool(self.calls) and all(
            is_builtin(step) and step.tool == TOOL_SEARCH for step in self.calls
        )


def is_builtin(step: CallStep) -> bool:
    return step.tool in (TOOL_SEARCH, RESULT_READ) and not step.call.is_literal


def list_moments(trace: Trace) -> list[Moment]:
    requests = {request.position: request for request in trace.requests}
    moments: list[Moment] = []
    turn = 0
    for position, (_, event) in enumerate(trace.records):
        match event:
            case ev.TurnStarted(text=str()):
                turn += 1
            case ev.RequestSent():
                request = requests[position]
                moments.append(Moment(position, turn, request, request.reply))
            case ev.ReplyEnded(is_quoted=True):
                moments.append(Moment(position, turn, None, event))
            case ev.TurnEnded(outcome="failed") if moments:
                moments[-1].has_failed_turn = True
    for moment in moments:
        calls = moment.reply.calls if moment.reply else []
        moment.calls = [step for call in calls if (step := trace.find_call(call.number))]
    return moments


def find_stretch(moments: Sequence[Moment], step: AnyStep) -> tuple[Moment, Moment]:
    """Return where the case of a step starts, and the reply that it judges.

    Searches for tools and failed requests lie between the two.
    """
    if not moments:
        raise ToolchatError("The model has not been asked anything in this session yet.")
    is_input = isinstance(step, MessageStep) and step.speaker not in (
        "toolchat",
        "model, as quoted",
    )
    earlier = sum(moment.position <= step.position for moment in moments)
    first = last = min(earlier, len(moments) - 1) if is_input else max(0, earlier - 1)

    def leads_on(index: int) -> bool:
        moment = moments[index]
        is_in_turn = index + 1 < len(moments) and moments[index + 1].turn == moment.turn
        return is_in_turn and (moment.is_search or not moment.is_answered)

    while first > 0 and leads_on(first - 1):
        first -= 1
    while leads_on(last):
        last += 1
    return moments[first], moments[last]
