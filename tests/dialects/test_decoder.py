"""What the decoders of all dialects share: limits, endings and reasoning tags."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.dialects.helpers import JSON_VALUES, decode
from tests.support.server import answer, asking, delta, fragment, sse
from toolchat.core import events as ev
from toolchat.dialects import DIALECTS
from toolchat.dialects.decoding import drafts

CHOICES = st.tuples(st.fixed_dictionaries({"delta": JSON_VALUES}))
ODD_EVENTS = st.lists(JSON_VALUES | st.fixed_dictionaries({"choices": CHOICES}))


@pytest.fixture
def decoder():
    return DIALECTS["chat"].new_decoder(first_call=7)


@pytest.mark.parametrize("api", DIALECTS)
@given(events=ODD_EVENTS)
def test_no_event_can_crash_a_decoder(api, events):
    assert decode(events, api).ending in ("failed", "unconfirmed")


def test_each_delta_becomes_a_live_event(decoder):
    stream = [delta(reasoning="hm"), delta(content="Hi"), fragment(0, "{}", "lab__count")]

    assert decoder.feed(sse(stream)) == [
        ev.ReasoningDelta("hm"),
        ev.TextDelta("Hi"),
        ev.CallStarted(7, 0, "lab.count"),
        ev.ArgumentsDelta(7, "{}"),
    ]


def test_nothing_is_read_after_done(decoder):
    decoder.feed("data: [DONE]\n\n" + sse(answer("late")))

    assert decoder.finished
    assert decoder.reply().text == ""


def test_a_cancelled_reply_keeps_its_text(decoder):
    decoder.feed(sse([delta(content="Half")]))
    decoder.cancel()

    reply = decoder.reply()

    assert reply.ending == "cancelled"
    assert reply.text == "Half"


def test_the_first_failure_is_the_one_reported(decoder):
    decoder.fail("first")
    decoder.fail("second")
    decoder.cancel()

    assert decoder.reply().problem == "first"


def test_an_event_too_deep_to_parse_is_refused():
    assert "nested" in decode(b"data: " + b"[" * 100_000 + b"\n\n").problem


def test_opaque_data_that_is_too_deep_fails_the_reply_and_its_calls():
    deep = json.loads("[" * 70 + "]" * 70)

    reply = decode([fragment(0, "{}", "t", extra_content=deep), delta("tool_calls")])

    assert "nested" in reply.problem
    assert reply.calls == []


def test_too_many_calls_are_refused():
    assert "512 calls" in decode(asking(*[("t", {})] * 513)).problem


def test_too_much_text_is_refused(monkeypatch):
    monkeypatch.setattr(drafts, "MAX_REPLY_CHARS", 100)

    assert "100 characters" in decode(answer("x" * 101)).problem


@pytest.mark.parametrize("size", [1, 4, 100])
@pytest.mark.parametrize(
    ("written", "text", "reasoning"),
    [
        ("<think>hm</think>\n\nyes", "yes", "hm"),
        ("hm\n</think>\nyes", "yes", "hm"),
        ("<think>use <tool></think>yes", "yes", "use <tool>"),
        ("Use <think>a</think> or `</think>`", "Use <think>a</think> or `</think>`", ""),
        ("<tool>a.b({})</tool> <thi", "<tool>a.b({})</tool> <thi", ""),
    ],
)
def test_reasoning_is_kept_apart(written, text, reasoning, size):
    reply = decode(answer(written, size))

    assert reply.text == text
    assert reply.reasoning == reasoning
    assert reply.calls == []


@pytest.mark.parametrize("last", ["<tool>a()</tool>" * 9, "<tool>a"], ids=["whole", "held back"])
def test_too_many_markers_in_one_delta_fail_the_reply(last):
    decoder = DIALECTS["text"].new_decoder(1)
    decoder.feed(sse([delta(content="<tool>a()</tool>" * 512 + last)]))

    decoder.close()

    assert "limit of 512 calls" in decoder.reply().problem
