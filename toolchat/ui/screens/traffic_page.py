"""The inspector's page for an MCP call: the model, the gate and the server on one timeline."""

from functools import partial

from toolchat.core.traffic import TrafficLine
from toolchat.core.traffic_text import is_frame, label, name_frame, write_line, write_offset
from toolchat.sessions.moments import Moment, list_moments
from toolchat.sessions.trace import CallStep
from toolchat.ui.render.block import Block
from toolchat.ui.render.traffic import frame_blocks, line_blocks, row_blocks
from toolchat.ui.screens.page import Page, format_size
from toolchat.ui.screens.section import Section
from toolchat.ui.theme import ACCENT

# A section's heading starts with its arrow, and the other rows line up with what follows that.
_MARGIN = "  "


def make_traffic_page(step: CallStep) -> Page:
    return Page("Traffic", partial(_describe, step), partial(_write, step))


def _describe(step: CallStep) -> list[Block]:
    blocks: list[Block] = []
    for moment in list_moments(step):
        time = write_offset(moment.at - step.at)
        if isinstance(moment, Moment):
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
    return Section(title, line.text, make_content, is_open=False, size=format_size(line.text))


def _write(step: CallStep) -> str:
    rows = []
    for moment in list_moments(step):
        source = moment.source if isinstance(moment, Moment) else label(moment)
        rows.append(write_line(write_offset(moment.at - step.at), source, moment.text))
    return "\n".join(rows)
