"""The names of events and of their fields, on disk and in JSON. Add to them, but rename none."""

from dataclasses import fields

import pytest

from toolchat.core import events as ev
from toolchat.core.traffic import TrafficLine

STORED = {
    "turn_started": "text prompt",
    "note_added": "text media attachment role",
    "notice": "text level offer",
    "request_sent": "url api model first_call body sender",
    "request_loaded": "api body entries",
    "tool_described": "tool description",
    "stream_received": "chunks",
    "reply_ended": (
        "text reasoning calls ending problem origin opaque hosted usage first_token_seconds "
        "seconds paused is_quoted"
    ),
    "call_typed": "call",
    "call_ready": "call tool effect arguments guess mends schema_mends",
    "call_decided": "call approved by edited",
    "call_running": "call effect fingerprint diff hinted_effect",
    "call_passed_on": "call fault is_forgivable",
    "call_ended": (
        "call state shown whole media seconds debug outcome limit mends schema_mends faults "
        "definition traffic did_not_run answered_by room"
    ),
    "tools_loaded": "names",
    "context_trimmed": (
        "dropped_entries shortened_entries cut_entries omitted_entries origin context_window"
    ),
    "turn_ended": "outcome message limit is_check",
}
ONLY_PRINTED = {
    "text_delta": "text",
    "reasoning_delta": "text",
    "call_started": "call index name",
    "arguments_delta": "call text",
    "call_progress": "call text lines_above",
    "saving_changed": "problem",
}


def field_names(shape):
    return " ".join(field.name for field in fields(shape))


def events_directly_below(base):
    return [
        event
        for event in base.__subclasses__()
        if event.__module__ == ev.__name__ and event is not ev.LiveEvent
    ]


def test_stored_events_keep_their_names_and_fields():
    assert {event.kind: field_names(event) for event in ev.STORED_EVENTS} == STORED


def test_events_that_are_only_printed_keep_their_names_and_fields():
    live_events = events_directly_below(ev.LiveEvent)

    assert {event.kind: field_names(event) for event in live_events} == ONLY_PRINTED


def test_every_event_that_is_not_live_is_listed_as_stored():
    assert set(events_directly_below(ev.Event)) == set(ev.STORED_EVENTS)


@pytest.mark.parametrize(
    ("shape", "names"),
    [
        (
            ev.Call,
            "number index id name namespace arguments style cut opaque written_as was_in_code "
            "is_literal",
        ),
        (TrafficLine, "at kind text"),
        (ev.Media, "media_type base64 name"),
        (ev.Usage, "input output cached cost cache_written"),
    ],
)
def test_the_objects_inside_events_keep_their_fields(shape, names):
    assert field_names(shape) == names


def test_a_record_is_laid_out_as_its_type_its_time_and_its_fields():
    record = ev.Record(1.5, ev.ToolsLoaded([]))

    assert list(record.to_dict().items()) == [("type", "tools_loaded"), ("at", 1.5), ("names", [])]


@pytest.mark.parametrize(
    ("first", "second", "total"),
    [(None, None, None), (None, 0.0, 0.0), (0.25, None, 0.25), (0.25, 0.5, 0.75)],
)
def test_usage_adds_up_the_costs_that_are_known(first, second, total):
    assert ev.Usage(1, 2, 3, first) + ev.Usage(10, 20, 30, second) == ev.Usage(11, 22, 33, total)


@pytest.mark.parametrize(("whole", "result"), [(None, "shown"), ("whole", "whole")])
def test_a_calls_result_is_the_text_before_any_cut(whole, result):
    assert ev.CallEnded(1, "done", "shown", whole).result == result


def test_events_are_equal_by_their_type_and_fields():
    assert ev.TextDelta("a") == ev.TextDelta("a")
    assert ev.TextDelta("a") != ev.TextDelta("b")
    assert ev.TextDelta("a") != ev.ReasoningDelta("a")
    assert len({ev.TextDelta("a"), ev.TextDelta("a")}) == 1
    assert ev.CallEnded(1, "done", "", room=5) == ev.CallEnded(1, "done", "")


def test_an_event_is_shown_with_its_fields():
    assert repr(ev.ArgumentsDelta(1, "{")) == "ArgumentsDelta(call=1, text='{')"
