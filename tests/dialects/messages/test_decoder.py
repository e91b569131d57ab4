"""Reading a Messages reply, streamed or whole."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.dialects.helpers import JSON_OBJECTS, JSON_VALUES, decode, decode_body
from tests.dialects.messages.helpers import CALL, FOUND, SEARCH
from tests.support.server import (
    block_events,
    blocks,
    message_events,
    sse,
    text_block,
    thinking_block,
    tool_use,
)
from toolchat.core import events as ev
from toolchat.dialects import DIALECTS


def read(events):
    return decode(events, "messages")


def read_whole(*content, stop="end_turn", **fields):
    message = {"type": "message", "content": list(content), "stop_reason": stop, **fields}
    return decode_body(message, "messages")


def start(block, index=0):
    return {"type": "content_block_start", "index": index, "content_block": block}


def add(index=0, **delta):
    return {"type": "content_block_delta", "index": index, "delta": delta}


def with_usage(first, last):
    opening = {"type": "message_start", "message": {"usage": first}}
    ending = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": last}
    return read([opening, ending]).usage


@given(arguments=JSON_OBJECTS, size=st.integers(1, 9), cuts=st.lists(st.integers(0), max_size=5))
def test_a_reply_is_the_same_however_it_is_split(arguments, size, cuts):
    content = [thinking_block("hm", "S"), text_block("Так."), tool_use("lab.echo", arguments)]

    reply = decode(blocks(*content, size=size), "messages", cuts)

    assert (reply.reasoning, reply.text, reply.ending) == ("hm", "Так.", "complete")
    assert [json.loads(call.arguments) for call in reply.calls] == [arguments]


@given(
    position=st.integers(0, 20),
    key=st.sampled_from(["type", "index", "delta", "content_block", "message", "usage"]),
    inner_key=st.sampled_from(["type", "text", "name", "input", "content", "stop_reason", None]),
    value=JSON_VALUES,
)
def test_no_damage_to_an_event_raises(position, key, inner_key, value):
    events = blocks(text_block("a"), SEARCH, FOUND, CALL, size=99)
    event = events[position % len(events)]
    if inner_key is not None and isinstance(event.get(key), dict):
        event[key] = event[key] | {inner_key: value}
    else:
        event[key] = value

    assert isinstance(read(events), ev.ReplyEnded)


def test_arguments_are_shown_as_they_come():
    decoder = DIALECTS["messages"].new_decoder(first_call=4)

    events = decoder.feed(sse(block_events(0, CALL)[:2]))

    assert events == [ev.CallStarted(4, 0, "lab.echo"), ev.ArgumentsDelta(4, '{"text": ')]


def test_a_whole_reply_reads_like_its_stream():
    content = [thinking_block("hm", "S"), text_block("So."), SEARCH, FOUND, CALL]
    usage = {"input_tokens": 10, "output_tokens": 5}

    assert read_whole(*content, stop="tool_use", usage=usage) == read(blocks(*content))


def test_a_call_may_open_with_no_input():
    opening = start({"type": "tool_use", "id": "a", "name": "lab__count"})

    [call] = read(message_events([opening], "tool_use")).calls

    assert (call.id, call.arguments, call.cut) == ("a", "{}", False)


def test_a_call_may_open_with_its_whole_input():
    [call] = read(message_events([start(CALL)], "tool_use")).calls

    assert call.arguments == '{"text": "hi"}'


def test_the_fragments_of_two_calls_may_alternate():
    first = block_events(0, tool_use("lab.echo", {"text": "one"}, "a"))
    second = block_events(1, tool_use("lab.echo", {"text": "two"}, "b"))
    events = [event for pair in zip(first, second, strict=True) for event in pair]

    calls = read(message_events(events, "tool_use")).calls

    assert [call.arguments for call in calls] == ['{"text": "one"}', '{"text": "two"}']


def test_words_need_no_opening():
    events = [add(type="thinking_delta", thinking="hm"), add(type="text_delta", text="So.")]

    reply = read(message_events(events, "end_turn"))

    assert (reply.reasoning, reply.text) == ("hm", "So.")


def test_a_signature_replaces_the_one_before():
    *events, closing = block_events(0, thinking_block("hm", "old"))
    events += [add(type="signature_delta", signature="new"), closing]

    reply = read(message_events(events, "end_turn"))

    assert reply.opaque["blocks"] == [thinking_block("hm", "new")]


def test_only_another_kind_of_block_ends_a_paragraph():
    reply = read(blocks(text_block("One "), text_block("line."), CALL, text_block("Two.")))

    assert reply.text == "One line.\n\nTwo."


def test_unknown_events_and_deltas_are_passed_over():
    events = [{"type": "ping"}, {"type": "news"}, add(type="news_delta")]

    assert read(message_events(events, "end_turn")).ending == "complete"


def test_a_call_of_the_servers_own_is_shown_and_is_no_call():
    reply = read(blocks(SEARCH, FOUND))

    assert reply.calls == []
    assert reply.hosted == [
        ("search", '{"query": "echo"}'),
        ("tool_search_tool_result", "loaded lab__echo"),
    ]


@pytest.mark.parametrize(
    ("stop", "ending", "problem"),
    [
        ("end_turn", "complete", ""),
        ("stop_sequence", "complete", ""),
        ("max_tokens", "cut", "--set max_tokens"),
        ("model_context_window_exceeded", "cut", "end of the model's context"),
        ("schema_enforcement_failed", "cut", "--no-strict"),
        ("refusal", "refused", "refused"),
        ("tool_use", "complete", "sent none"),
        ("error", "failed", "with an error"),
        ("out_of_tea", "unconfirmed", "out_of_tea"),
    ],
)
def test_each_stop_reason_has_its_ending(stop, ending, problem):
    reply = read(blocks(text_block("So"), stop=stop))

    assert reply.ending == ending
    assert problem in reply.problem
    assert not reply.paused


def test_a_paused_reply_says_so():
    assert read(blocks(SEARCH, stop="pause_turn")).paused


def test_a_refusal_has_the_servers_explanation():
    reply = read_whole(stop="refusal", stop_details={"explanation": "It is malware"})

    assert reply.problem == "The model refused (It is malware)."


def test_no_call_of_a_refused_reply_may_run():
    assert read(blocks(CALL, stop="refusal")).interrupted


def test_the_last_call_before_the_token_limit_is_cut_though_it_looks_whole():
    reply = read_whole(CALL, tool_use("lab.send", {"to": "ada"}, "c1"), stop="max_tokens")

    assert [call.cut for call in reply.calls] == [False, True]


def test_a_stream_that_stops_inside_a_call_fails():
    reply = read(block_events(0, CALL)[:-1])

    assert reply.ending == "failed"


def test_an_error_event_fails_the_reply():
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}

    reply = read([*block_events(0, CALL), error])

    assert reply.ending == "failed"
    assert "Overloaded" in reply.problem


def test_the_input_includes_what_the_cache_read_and_wrote():
    first = {"input_tokens": 5, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 95}

    usage = with_usage(first | {"output_tokens": 1}, {"output_tokens": 7, "input_tokens": None})

    assert usage == ev.Usage(input=1000, output=7, cached=900, cache_written=95)


@pytest.mark.parametrize(("last_input", "expected"), [(30, 30), (0, 50)])
def test_a_later_count_of_the_input_wins_unless_it_is_zero(last_input, expected):
    assert with_usage({"input_tokens": 50}, {"input_tokens": last_input}).input == expected
