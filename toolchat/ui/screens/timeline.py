"""Draws the inspector's rows, with a bar for when each request and call ran."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.text import Text

from toolchat.sessions.trace import AnyStep, CallStep, MessageStep, RequestStep
from toolchat.ui.render.call_states import STATE_STYLES
from toolchat.ui.render.line import align_ends, make_line
from toolchat.ui.theme import ACCENT, BAD, MUTED
from toolchat.util.formatting import format_duration
from toolchat.util.text import one_line

MIN_SPAN_SECONDS = 0.001


@dataclass
class _Span:
    start: float
    end: float


class Timeline:
    """Gives each turn a scale of its own, since the pauses between turns would dwarf the rest."""

    def __init__(self, steps: Sequence[AnyStep]) -> None:
        # The steps of a turn share one span, which is kept under the id of each.
        self._spans: dict[int, _Span] = {}
        span = None
        for step in steps:
            if isinstance(step, MessageStep):
                if step.speaker == "user":
                    span = None
                continue
            if span is None:
                span = _Span(step.at, step.at)
            span.end = max(span.end, step.at + step.seconds)
            self._spans[id(step)] = span

    def draw_row(self, step: AnyStep, width: int) -> Text:
        if isinstance(step, MessageStep):
            return _draw_message(step, width)
        if isinstance(step, RequestStep):
            return self._draw_request(step, width)
        return self._draw_call(step, width)

    def _draw_request(self, step: RequestStep, width: int) -> Text:
        shape = "✗" if step.failed else "⇄"
        colour = BAD if step.failed else ACCENT
        outcome = "…"
        if step.reply is not None:
            outcome = step.reply.problem or step.reply.text
        left = make_line(
            (f"  {shape} ", colour),
            f"request {step.number} ",
            (one_line(outcome, width), MUTED),
        )
        right = self._draw_timing(step, format_duration(step.seconds), colour, width)
        return align_ends(left, right, width)

    def _draw_call(self, step: CallStep, width: int) -> Text:
        style = STATE_STYLES[step.state]
        left = make_line(
            (f"    {style.shape} ", style.colour),
            f"{step.tool} ",
            (one_line(step.arguments, width), MUTED),
        )
        label = format_duration(step.seconds) if step.seconds else step.state.replace("_", " ")
        return align_ends(left, self._draw_timing(step, label, style.colour, width), width)

    def _draw_timing(
        self,
        step: RequestStep | CallStep,
        label: str,
        colour: str,
        row_width: int,
    ) -> Text:
        width = row_width // 4
        span = self._spans[id(step)]
        cells_per_second = width / max(span.end - span.start, MIN_SPAN_SECONDS)
        offset = int((step.at - span.start) * cells_per_second)
        offset = max(0, min(width - 1, offset))
        length = min(width - offset, round(step.seconds * cells_per_second))
        bar = " " * offset + ("━" * length or "╸")
        return make_line((f"{label:>9} ", MUTED), (bar.ljust(width), colour))


def _draw_message(step: MessageStep, width: int) -> Text:
    text = one_line(step.text, width)
    if step.speaker == "user":
        return make_line((text, "bold"))
    return make_line((f"  · {text}", BAD if step.failed else MUTED))
