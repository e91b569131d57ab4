"""The inspector's page for an MCP call: the model, the gate and the server on one timeline."""

import re
from functools import partial
from typing import NamedTuple

from toolchat.core.traffic import TrafficLine
from toolchat.core.traffic_text import is_frame, label, name_frame, write_line, write_offset
from toolchat.sessions.trace import CallStep, describe_decision
from toolchat.ui.render.block import Block
from toolchat.ui.render.traffic import frame_blocks, line_blocks, row_blocks
from toolchat.ui.screens.page import Page, format_size
from toolchat.ui.screens.section import Section
from toolchat.ui.theme import ACCENT
from toolchat.util.formatting import pluralize

# A section's heading starts with its arrow, and the other rows line up with what follows that.
_MARGIN = "  "
# This is alike in all frames, and would fill a folded one's row.
_ENVELOPE = re.compile(r'^\{(?:"(?:jsonrpc|id|method)":[^,]*,)*"(?:params|result|error)":')


class _Moment(NamedTuple):
    """Something that the model, the gate or the user did. `at` is in Unix seconds."""

    at: float
    source: str
    text: str


def make_traffic_page(step: CallStep) -> Page:
    return Page("Traffic", partial(_describe, step), partial(_write, step))


def _list_moments(step: CallStep) -> list[_Moment | TrafficLine]:
    """The order is that of the events, whatever the clock did meanwhile."""
    moments: list[_Moment | TrafficLine] = []
    request = step.request
    if request is None:
        moments.append(_Moment(step.made_at, "you", f"typed {step.call.tool}"))
    else:
        moments.append(_Moment(request.at, "model", f"request {request.number} is sent"))
        moments.append(_Moment(step.made_at, "model", f"calls {step.call.tool}"))
    if step.decided is not None:
        moments.append(_Moment(step.at, "gate", describe_decision(step.decided)))

    ended = step.ended
    if ended is not None:
        moments += ended.traffic
        text = ended.state.replace("_", " ")
        if request is not None:
            text += f"; the model is given {pluralize(len(ended.shown), 'character')}"
        moments.append(_Moment(step.ended_at, "gate", text))
    return moments


def _describe(step: CallStep) -> list[Block]:
    blocks: list[Block] = []
    for moment in _list_moments(step):
        time = write_offset(moment.at - step.at)
        if isinstance(moment, _Moment):
            blocks += row_blocks(_MARGIN + time, moment.source, moment.text, ACCENT)
        elif is_frame(moment):
            blocks.append(_make_frame_section(moment, time))
        else:
            blocks += line_blocks(moment, _MARGIN + time)
    return blocks


def _make_frame_section(line: TrafficLine, time: str) -> Section:
    """The frames start folded, so that the whole call is in sight at once."""
    make_content = partial(frame_blocks, line, len(_MARGIN) * 2)
    title = f"{time}  {name_frame(line)}"
    preview = _ENVELOPE.sub("", line.text)
    size = format_size(line.text)
    return Section(title, line.text, make_content, is_open=False, preview=preview, size=size)


def _write(step: CallStep) -> str:
    rows = []
    for moment in _list_moments(step):
        source = moment.source if isinstance(moment, _Moment) else label(moment)
        rows.append(write_line(write_offset(moment.at - step.at), source, moment.text))
    return "\n".join(rows)
