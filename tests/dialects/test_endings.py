"""Why a reply ended, in the words of each server."""

import pytest

from tests.dialects.helpers import decode, decode_body
from tests.support.server import delta, fragment, message_item


def end_chat(reason, native=None):
    last = {"choices": [{"finish_reason": reason, "native_finish_reason": native}]}
    return decode([delta(content="Half"), last])


@pytest.mark.parametrize("reason", ["stop", "STOP", "eos", "eos_token", "end_turn", "COMPLETE"])
def test_another_word_for_stop_is_no_problem(reason):
    reply = end_chat(reason)

    assert (reply.ending, reply.problem) == ("complete", "")


@pytest.mark.parametrize(
    ("reason", "ending"),
    [
        ("insufficient_system_resource", "failed"),
        ("function_call_filter: MALFORMED_FUNCTION_CALL", "failed"),
        ("network_error", "failed"),
        ("abort", "failed"),
        ("SAFETY", "refused"),
        ("content_filter: RECITATION", "refused"),
        ("content_filter: OTHER", "refused"),
        ("refusal", "refused"),
        ("model_context_window_exceeded", "cut"),
        ("moon_phase", "unconfirmed"),
        ("stop: but why", "unconfirmed"),
        (7, "unconfirmed"),
    ],
)
def test_any_other_reason_is_named(reason, ending):
    for reply in (end_chat(reason), end_chat("stop", native=reason)):
        assert reply.ending == ending
        assert f"({reason})" in reply.problem


def test_a_routers_bare_error_gets_the_providers_reason():
    reply = end_chat("error", native="OTHER")

    assert reply.ending == "failed"
    assert "(OTHER)" in reply.problem


def test_a_closing_stop_does_not_hide_the_reason_before_it():
    assert "moon_phase" in decode([delta("moon_phase", content="a"), delta("stop")]).problem


@pytest.mark.parametrize("filler", ["null", "", "unspecified"])
def test_a_word_in_every_chunk_is_no_ending(filler):
    reply = decode([delta(filler, content="a"), delta("stop", content="b")])

    assert (reply.ending, reply.problem) == ("complete", "")


@pytest.mark.parametrize(("arguments", "is_cut"), [('{"n": 1}', False), ("", True)])
def test_after_an_unknown_reason_only_a_whole_call_may_run(arguments, is_cut):
    assert decode([fragment(0, arguments, "t"), delta("moon_phase")]).calls[0].cut == is_cut


def test_a_promised_call_that_never_came_is_a_problem():
    assert "sent none" in end_chat("tool_calls").problem


def test_a_long_reason_is_shortened():
    assert len(end_chat("x" * 10_000).problem) < 300


@pytest.mark.parametrize(
    ("fields", "ending", "named"),
    [
        ({"status": "incomplete", "incomplete_details": {"reason": "steered"}}, "cut", "steered"),
        ({"status": "completed", "incomplete_details": {"reason": "length"}}, "cut", "length"),
        ({"status": "incomplete", "incomplete_details": {"reason": "SAFETY"}}, "refused", "SAFETY"),
        ({"status": "cancelled"}, "failed", "cancelled"),
        ({"status": "moon_phase"}, "unconfirmed", "moon_phase"),
    ],
)
def test_a_response_that_did_not_complete_says_why(fields, ending, named):
    response = {"output": [message_item("Half")], **fields}
    streamed = decode([{"type": "response.completed", "response": response}], "responses")

    for reply in (streamed, decode_body(response, "responses")):
        assert reply.ending == ending
        assert f"({named})" in reply.problem


def test_a_response_that_is_still_queued_is_no_answer():
    reply = decode_body({"object": "response", "status": "queued"}, "responses")

    assert reply.ending == "failed"
    assert "(queued)" in reply.problem


def test_a_completed_event_outweighs_a_stale_status():
    event = {"type": "response.completed", "response": {"status": "in_progress"}}

    assert decode([event], "responses").ending == "complete"
