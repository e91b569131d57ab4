"""The part of a session that the browser shows beside its list."""

from typing import NamedTuple

from toolchat.core import events as ev
from toolchat.sessions.trace import CallStep, Trace
from toolchat.ui.chat.transcript import Transcript
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.screens.call_pages import describe_call
from toolchat.ui.theme import MUTED

MAX_PREVIEWED_EVENTS = 300
MAX_EVENTS_BEFORE_MATCH = 100

# A cut before one of these parts no call from its result.
_BOUNDARIES = (ev.TurnStarted, ev.RequestSent, ev.CallTyped, ev.NoteAdded)


class Preview(NamedTuple):
    before_match: list[Block]
    from_match: list[Block]
    """With no match, this is the session from its start."""


def make_preview(trace: Trace, matched_text: str = "") -> Preview:
    """Show the conversation around a match. This may take long, and needs no event loop."""
    matching = trace.find_text(matched_text) if matched_text else []
    if not matching:
        return Preview([], _transcribe_from(trace.records, 0))
    step = trace.steps[matching[0]]

    # The conversation has one line for a call, so the call's page is put in after its batch.
    call_page = []
    split = step.position
    if isinstance(step, CallStep):
        call_page = [*describe_call(step), GAP]
        split = _find_boundary(trace.records, step.position + 1)

    start = _find_boundary(trace.records, max(0, step.position - MAX_EVENTS_BEFORE_MATCH))
    start = min(start, step.position)
    before = _transcribe(trace.records[start:split])
    if start > 0:
        before = [*wrapped_blocks("… the inspector has what came before", MUTED), GAP, *before]
    if before:
        before.append(GAP)
    return Preview(before, call_page + _transcribe_from(trace.records, split))


def _find_boundary(records: list[ev.Record], start: int) -> int:
    for position in range(start, len(records)):
        if isinstance(records[position].event, _BOUNDARIES):
            return position
    return len(records)


def _transcribe_from(records: list[ev.Record], start: int) -> list[Block]:
    end = _find_boundary(records, start + MAX_PREVIEWED_EVENTS)
    blocks = _transcribe(records[start:end])
    if end < len(records):
        blocks += [GAP, *wrapped_blocks("… the inspector has the rest", MUTED)]
    return blocks


def _transcribe(records: list[ev.Record]) -> list[Block]:
    return Transcript(record.event for record in records).conversation
