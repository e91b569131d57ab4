"""Rules on the calls in a Responses reply, whose stream tells of each call up to four times."""

from collections.abc import Iterator

from toolchat.core import events as ev
from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json
from toolchat.dialects.calls.arguments import is_whole_object
from toolchat.dialects.decoding.drafts import is_same_object
from toolchat.dialects.lenient import get_object, list_objects
from toolchat.dialects.reply_rules.faults import UNSTREAM, blame_server, name_call
from toolchat.dialects.reply_rules.reading import Reading
from toolchat.dialects.reply_rules.sdk_reading import blame_arguments_type, check_ids
from toolchat.dialects.reply_rules.wire import WireEvent

_CALL_TYPES = ("function_call", "custom_tool_call")
_DONE = "response.output_item.done"
_DELTA = "response.function_call_arguments.delta"


def find_faults(reading: Reading) -> Iterator[Diagnosis]:
    """The decoder trusts a finished item, so whole deltas that say otherwise are lost."""
    for call in reading.reply.calls:
        streamed = _join_deltas(reading, call)
        is_lost = streamed != "{}" and is_whole_object(streamed) and _differs(streamed, call)
        if is_lost and call.name and not call.cut:
            yield _blame_disagreement(reading, call)


def find_quirks(reading: Reading) -> Iterator[Diagnosis]:
    last = reading.events[-1]
    finished = _list_items(reading, _DONE)
    closing = [(item, last.find_line('"output"')) for item in _list_closing_calls(last)]
    for item, line in [*finished, *closing]:
        if isinstance(item.get("arguments"), dict):
            yield blame_arguments_type("an object", "a string of JSON", line)
    yield from check_ids((item.get("call_id"), line) for item, line in closing or finished)
    if reading.is_stream:
        yield from _check_stream(reading)
        yield from _check_restatements(reading, [*finished, *closing])


def _check_stream(reading: Reading) -> Iterator[Diagnosis]:
    last = reading.events[-1]
    response = get_object(last.data, "response")
    is_final = response and response.get("status") != "in_progress"
    if not is_final or not last.is_closed:
        problem = "No whole `response.completed` ends the stream, so an SDK has no final response."
        yield blame_server("missing-event", problem, UNSTREAM, last.line)

    count = len(reading.reply.calls)
    if isinstance(response.get("output"), list) and len(_list_closing_calls(last)) < count:
        problem = "The final `output` lacks a call that was streamed, and an SDK returns that list."
        fix = "Collect the calls from the `response.output_item.done` events, or update the server."
        yield blame_server("missing-call", problem, fix, last.line)

    indexes = set()
    for call in reading.reply.calls:
        opening = reading.get_track(call).opened_by
        index = str(opening.data.get("output_index"))
        if opening is last:
            problem = f"Only the last event has {name_call(call)}, so a reader of items loses it."
            yield blame_server("unstreamed-call", problem, UNSTREAM, last.line)
        elif opening.data.get("type") == _DELTA:
            problem = f"Arguments come before {name_call(call)} is opened, so an SDK fails."
            yield blame_server("unopened-block", problem, UNSTREAM, opening.line)
        elif index in indexes:
            problem = "No `output_index` tells two calls apart, so an SDK fails or merges them."
            yield blame_server("merged-calls", problem, UNSTREAM, opening.line)
        indexes.add(index)


def _check_restatements(reading: Reading, items: list[tuple[Json, int]]) -> Iterator[Diagnosis]:
    """Some programs join the deltas and some take the finished item, so both must be right."""
    calls = {call.id: call for call in reading.reply.calls if call.style == "json"}
    for call in calls.values():
        streamed = _join_deltas(reading, call)
        if streamed and _differs(streamed, call):
            yield _blame_disagreement(reading, call)
    for item, line in items:
        known = calls.get(str(item.get("call_id")))
        if known and _differs(str(item.get("arguments") or ""), known):
            problem = f"This item lacks the arguments that came for {name_call(known)}."
            yield blame_server("arguments-differ", problem, UNSTREAM, line, known)


def _join_deltas(reading: Reading, call: ev.Call) -> str:
    pieces = reading.get_track(call).pieces
    return "".join(text for event, text in pieces if event.data.get("type") == _DELTA)


def _differs(arguments: str, call: ev.Call) -> bool:
    own = call.arguments or "{}"
    return (arguments or "{}") != own and not is_same_object(arguments, own)


def _blame_disagreement(reading: Reading, call: ev.Call) -> Diagnosis:
    lines = [line for item, line in _list_items(reading, _DONE) if item.get("call_id") == call.id]
    problem = f"The deltas of {name_call(call)} spell other arguments than its finished item has."
    line = lines[0] if lines else reading.last_line
    return blame_server("arguments-differ", problem, UNSTREAM, line, call)


def _list_items(reading: Reading, event_type: str) -> list[tuple[Json, int]]:
    events = [event for event in reading.events if event.data.get("type") == event_type]
    items = [(get_object(event.data, "item"), event.line) for event in events]
    return [(item, line) for item, line in items if item.get("type") in _CALL_TYPES]


def _list_closing_calls(event: WireEvent) -> list[Json]:
    response = get_object(event.data, "response") or event.data
    return [
        item for item in list_objects(response.get("output")) if item.get("type") in _CALL_TYPES
    ]
