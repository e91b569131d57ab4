"""Decoding the Responses API."""

import pytest

from tests.dialects.helpers import decode, decode_body
from tests.support.server import items, message_item
from toolchat.core import events as ev

ARGUMENTS = '{"n": 1}'
CALL = {"type": "function_call", "id": "f", "call_id": "c", "name": "t", "arguments": ARGUMENTS}


def event(kind, **fields):
    return {"type": f"response.{kind}", **fields}


def added(item):
    return event("output_item.added", item=item)


def completed(*output):
    return event("completed", response={"output": list(output)})


def decode_events(*events):
    return decode(events, "responses")


@pytest.mark.parametrize(
    "carrier",
    [
        event("function_call_arguments.done", arguments=ARGUMENTS),
        event("function_call_arguments.delta", delta=ARGUMENTS),
    ],
)
def test_arguments_are_taken_from_whichever_event_has_them(carrier):
    placeholder = CALL | {"arguments": "{}"}

    reply = decode_events(added(CALL | {"arguments": ""}), carrier, *items(placeholder))

    assert [call.arguments for call in reply.calls] == [ARGUMENTS]


def test_arguments_may_come_before_their_call_is_named():
    reply = decode_events(event("function_call_arguments.delta", delta=ARGUMENTS), *items(CALL))

    assert [(call.name, call.arguments) for call in reply.calls] == [("t", ARGUMENTS)]


def test_the_closing_list_completes_an_item_whose_id_has_changed():
    reply = decode_events(added(CALL | {"id": "other", "arguments": ""}), completed(CALL))

    assert [call.arguments for call in reply.calls] == [ARGUMENTS]
    assert reply.opaque == {"items": [CALL]}


def test_items_are_not_kept_if_one_never_finished():
    assert decode_events(added(CALL), completed()).opaque == {}


def test_an_incomplete_call_is_cut_even_in_a_complete_reply():
    assert decode_events(*items(CALL | {"status": "incomplete"})).calls[0].cut


def test_a_whole_response_is_read_from_a_server_that_does_not_stream():
    reply = decode_body({"output": [message_item("Hi")]}, "responses")

    assert reply.ending == "complete"
    assert reply.text == "Hi"


def test_streamed_text_is_not_repeated_by_its_item():
    reply = decode_events(event("output_text.delta", delta="Hi"), *items(message_item("Hi")))

    assert reply.text == "Hi"


def test_each_message_is_a_paragraph():
    assert decode_events(*items(message_item("a"), message_item("b"))).text == "a\n\nb"


def test_each_part_of_a_reasoning_summary_is_a_paragraph():
    part = [event("reasoning_summary_text.delta", delta="hm"), event("reasoning_summary_part.done")]

    assert decode_events(*part, *part).reasoning == "hm\n\nhm"


def test_a_hosted_tool_is_reported_but_is_not_a_call():
    reply = decode_events(*items({"type": "web_search_call", "action": {"query": "q"}}))

    assert reply.hosted == [("web_search_call", '{"action": {"query": "q"}}')]
    assert reply.calls == []


@pytest.mark.parametrize(
    ("found", "details"),
    [([{"name": "a"}, {"tools": [{"name": "b"}]}], "loaded a, b"), ([], "loaded nothing")],
)
def test_a_hosted_search_names_what_it_loaded(found, details):
    reply = decode_events(*items({"type": "tool_search_output", "tools": found}))

    assert reply.hosted == [("tool_search_output", details)]


@pytest.mark.parametrize(
    "events",
    [
        items({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}),
        [event("refusal.delta", delta="No."), completed()],
    ],
)
def test_a_refusal_is_shown_as_text(events):
    reply = decode_events(*events)

    assert reply.ending == "refused"
    assert reply.text == "No."


def test_an_incomplete_response_is_cut_and_has_its_usage():
    usage = {"input_tokens": 3, "output_tokens": 4}

    reply = decode_events(event("incomplete", response={"usage": usage}))

    assert reply.ending == "cut"
    assert reply.usage == ev.Usage(3, 4)


def test_a_filtered_response_is_refused():
    response = {"incomplete_details": {"reason": "content_filter"}}

    assert decode_events(event("incomplete", response=response)).ending == "refused"


@pytest.mark.parametrize(
    "failure",
    [{"type": "error", "message": "busy"}, event("failed", response={"error": "busy"})],
)
def test_the_servers_error_is_the_problem(failure):
    assert decode_events(failure).problem == "The server reported an error: busy"
