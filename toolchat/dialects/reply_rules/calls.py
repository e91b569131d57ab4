"""Rules on the calls that the decoder has put together, in any API."""

import json
from collections.abc import Iterator

from toolchat.core import events as ev
from toolchat.core.diagnosis import Diagnosis
from toolchat.dialects.calls.arguments import is_whole_object
from toolchat.dialects.decoding.endings import CALLS_MISSING
from toolchat.dialects.reply_rules.failures import explain_early_end
from toolchat.dialects.reply_rules.faults import UNSTREAM, blame_server, name_call
from toolchat.dialects.reply_rules.reading import Reading

_CHECK_PARSER = "Try again, and if you run the server, check that its tool parser fits the model."


def check_calls(reading: Reading, *, has_tools: bool) -> Iterator[Diagnosis]:
    reply = reading.reply
    if reply.problem == CALLS_MISSING and has_tools:
        yield blame_server("missing-call", CALLS_MISSING, _CHECK_PARSER, reading.find_stop_line())

    for call in reply.calls:
        # The model itself writes a marker, and the token limit is no fault of the format.
        if call.style == "marker" or (call.cut and reply.ending in ("cut", "refused")):
            continue
        fault = _check_name(reading, call) or _check_merging(reading, call)
        if fault is not None:
            yield fault
        elif call.cut:
            yield _explain_cut(reading, call)


def _check_name(reading: Reading, call: ev.Call) -> Diagnosis | None:
    if call.name:
        return None
    if reading.is_stream:
        problem = "A call never gets a name, or arguments come for a call that was never opened."
        fix = UNSTREAM
    else:
        problem = "A call has no name."
        fix = _CHECK_PARSER
    return blame_server("nameless-call", problem, fix, reading.find_call_line(call), call)


def _check_merging(reading: Reading, call: ev.Call) -> Diagnosis | None:
    """A model can write two objects too, but the second then seldom begins a delta of its own."""
    if call.style != "json" or is_whole_object(call.arguments):
        return None
    pieces = reading.get_track(call).pieces
    joined = "".join(text for _, text in pieces)
    try:
        _, end = json.JSONDecoder().raw_decode(joined)
    except (ValueError, RecursionError):
        return None

    offset = 0
    for event, text in pieces:
        if offset == end and text.startswith("{") and joined.startswith("{"):
            problem = f"A second object of arguments is added to {name_call(call)}."
            fix = "Turn parallel calls off, ask without streaming, or update the server."
            return blame_server("merged-calls", problem, fix, event.line, call)
        offset += len(text)
    return None


def _explain_cut(reading: Reading, call: ev.Call) -> Diagnosis:
    if reading.reply.ending == "unconfirmed" and reading.is_stream and not reading.find_stop():
        return explain_early_end(reading)
    problem = f"The server ended the reply, but left {name_call(call)} unfinished."
    return blame_server("cut-call", problem, _CHECK_PARSER, reading.find_stop_line(), call)
