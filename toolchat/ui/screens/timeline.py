"""Draws the inspector's rows, with a bar for when each request and call ran."""

from collections.abc import Sequence

from rich.text import Text

from toolchat.core.result_sources import mark_made_up
from toolchat.sessions.trace import AnyStep, CallStep, MessageStep, RequestStep
from toolchat.ui.render.call_states import STATE_STYLES, choose_style
from toolchat.ui.render.call_summary import describe_outcome, main_argument
from toolchat.ui.render.line import align_ends, make_line
from toolchat.ui.screens.waterfall import Span, lay_out_waterfall
from toolchat.ui.theme import ACCENT, BAD, MUTED
from toolchat.util.formatting import format_duration, pluralize
from toolchat.util.text import one_line

MAX_BAR_WIDTH = 24

# The bars take this share of a row.
_BAR_SHARE = 1 / 6
_DURATION_WIDTH = 8
# A call's outcome gives way, so that its tool and the start of its argument always show.
_MIN_CALL_WIDTH = 28


class Timeline:
    def __init__(self, steps: Sequence[AnyStep]) -> None:
        self._spans = lay_out_waterfall(steps)
        numbers = [step.call.number for step in steps if isinstance(step, CallStep)]
        self._number_width = len(str(max(numbers, default=0)))

    def draw_row(self, step: AnyStep, width: int) -> Text:
        if isinstance(step, MessageStep):
            return _draw_message(step, width)
        if isinstance(step, RequestStep):
            return self._draw_request(step, width)
        return self._draw_call(step, width)

    def _draw_request(self, step: RequestStep, width: int) -> Text:
        shape = "✗" if step.failed else "⇄"
        colour = BAD if step.failed else ACCENT
        left = make_line(
            (f" {shape} ", colour),
            f"request {step.number} ",
            (one_line(_describe_reply(step), width), MUTED),
        )
        return align_ends(left, self._draw_timing(step, colour, width), width)

    def _draw_call(self, step: CallStep, width: int) -> Text:
        style = choose_style(step.state, step.ended)
        left = make_line(
            (f"   {step.call.number:>{self._number_width}} ", MUTED),
            (f"{style.shape} ", style.colour),
            f"{step.tool} ",
            (_describe_arguments(step), MUTED),
        )
        timing = self._draw_timing(step, style.colour, width)
        outcome = make_line((_describe_state(step), BAD if step.failed else MUTED))
        outcome.truncate(max(1, width - timing.cell_len - _MIN_CALL_WIDTH), overflow="ellipsis")
        if step.wait_summary:
            with_wait = make_line((f"{step.wait_summary} · ", MUTED)) + outcome
            if left.cell_len + with_wait.cell_len + timing.cell_len < width:
                outcome = with_wait
        return align_ends(left, outcome + timing, width)

    def _draw_timing(self, step: RequestStep | CallStep, colour: str, row_width: int) -> Text:
        duration = format_duration(step.seconds) if step.seconds else ""
        width = min(MAX_BAR_WIDTH, int(row_width * _BAR_SHARE))
        bar = _draw_bar(self._spans[id(step)], width)
        return make_line((f" {duration:>{_DURATION_WIDTH - 1}} ", MUTED), (bar, colour))


def _describe_arguments(step: CallStep) -> str:
    """Give the main argument, or the start of the text if that is no object."""
    values = step.values
    if values is None:
        return main_argument({"text": step.arguments})
    return main_argument(values)


def _describe_state(step: CallStep) -> str:
    if step.ended is None:
        return STATE_STYLES[step.state].label
    return " · ".join(filter(None, [mark_made_up(step.ended), describe_outcome(step.ended)]))


def _describe_reply(step: RequestStep) -> str:
    reply = step.reply
    if reply is None:
        return "…"
    return reply.problem or reply.text or pluralize(len(reply.calls), "call")


def _draw_bar(span: Span, width: int) -> str:
    offset = max(0, min(width - 1, int(span.start * width)))
    length = min(width - offset, round(span.length * width))
    return (" " * offset + ("━" * length or "╸")).ljust(width)


def _draw_message(step: MessageStep, width: int) -> Text:
    text = one_line(step.text, width)
    if step.speaker == "user":
        return make_line((text, "bold"))
    return make_line((f" · {text}", BAD if step.failed else MUTED))
