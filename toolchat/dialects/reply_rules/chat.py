"""What makes an SDK lose or merge the calls in a Chat Completions reply.

SDKs keep a list of calls by `index`, and append each string of a delta to the call at that index.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from toolchat.core import events as ev
from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json
from toolchat.dialects.lenient import get_object, list_objects
from toolchat.dialects.reply_rules.faults import UNSTREAM, blame_server, name_call
from toolchat.dialects.reply_rules.reading import Reading
from toolchat.dialects.reply_rules.sdk_reading import blame_arguments_type, check_ids
from toolchat.dialects.reply_rules.wire import WireEvent
from toolchat.util.text import repair_surrogates


@dataclass(frozen=True)
class _Fragment:
    """One entry of `tool_calls`, in a delta or in a whole message."""

    fields: Json
    line: int

    @property
    def function(self) -> Json:
        return get_object(self.fields, "function") or get_object(self.fields, "custom")

    @property
    def arguments(self) -> object:
        return self.function.get("arguments", self.function.get("input"))


def find_quirks(reading: Reading) -> Iterator[Diagnosis]:
    key = "delta" if reading.is_stream else "message"
    fragments = [each for event in reading.events for each in _list_fragments(event, key)]
    for fragment in fragments:
        if isinstance(fragment.arguments, dict):
            yield blame_arguments_type("an object", "a string of JSON", fragment.line)

    if not reading.is_stream:
        yield from check_ids((each.fields.get("id"), each.line) for each in fragments)
    elif fragments:
        yield from _check_stream(reading, fragments)
    else:
        yield from _check_message_in_stream(reading)


def _list_fragments(event: WireEvent, key: str) -> Iterator[_Fragment]:
    for choice in list_objects(event.data.get("choices"))[:1]:
        for fields in list_objects(get_object(choice, key).get("tool_calls")):
            yield _Fragment(fields, event.find_line('"tool_calls"'))


def _check_message_in_stream(reading: Reading) -> Iterator[Diagnosis]:
    for event in reading.events:
        if any(_list_fragments(event, "message")):
            problem = "The calls come under `message`, and an SDK reads only `delta` in a stream."
            yield blame_server("unstreamed-call", problem, UNSTREAM, event.line)


def _check_stream(reading: Reading, fragments: list[_Fragment]) -> Iterator[Diagnosis]:
    by_index: dict[int, list[_Fragment]] = {}
    for fragment in fragments:
        index = fragment.fields.get("index")
        if not isinstance(index, int):
            problem = "A call's delta has no `index`, so an SDK fails, or merges it with another."
            yield blame_server("call-index", problem, UNSTREAM, fragment.line)
            return
        if index not in by_index and index != len(by_index):
            problem = f"A call has index {index} where {len(by_index)} is due, so an SDK fails."
            yield blame_server("call-index", problem, UNSTREAM, fragment.line)
        by_index.setdefault(index, []).append(fragment)

    calls: dict[int, ev.Call] = {}
    for call in reading.reply.calls:
        if calls.setdefault(call.index, call) is not call:
            problem = f"Two calls have index {call.index}, so an SDK merges them into one."
            yield blame_server("merged-calls", problem, UNSTREAM, reading.find_call_line(call))

    ids = []
    for index, own in by_index.items():
        if index not in calls:
            problem = f"A delta opens index {index} for no new call, so an SDK makes one up."
            yield blame_server("call-index", problem, UNSTREAM, own[0].line)
            return
        yield from _check_joining(calls[index], own)
        ids.append((_find_id(own), own[0].line))
    yield from check_ids(ids)


def _find_id(fragments: list[_Fragment]) -> object:
    return next(filter(None, (each.fields.get("id") for each in fragments)), None)


def _check_joining(call: ev.Call, fragments: list[_Fragment]) -> Iterator[Diagnosis]:
    with_name = [each for each in fragments if each.function.get("name")]
    if "".join(str(each.function["name"]) for each in with_name) != call.name and with_name[1:]:
        yield _blame_repeat("name", call, with_name[1])

    with_arguments = [each for each in fragments if each.arguments]
    joined = repair_surrogates("".join(str(each.arguments) for each in with_arguments))
    if joined != call.arguments and with_arguments[1:]:
        yield _blame_repeat("arguments", call, with_arguments[-1])

    with_id = [each for each in fragments if each.fields.get("id")]
    if with_id[1:]:
        yield _blame_repeat("id", call, with_id[1])


def _blame_repeat(field: str, call: ev.Call, fragment: _Fragment) -> Diagnosis:
    problem = f"A delta sends the {field} of {name_call(call)} again, and an SDK joins the two."
    return blame_server("repeated-field", problem, UNSTREAM, fragment.line)
