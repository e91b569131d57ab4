"""Decoding Chat Completions, with the habits of the servers that speak it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.dialects.helpers import JSON_OBJECTS, decode, decode_body
from tests.support.server import answer, delta, fragment, slices, usage
from toolchat.core import events as ev

A = '{"n": 1}'
B = '{"n": 2}'

HABITS = {
    "no index, then an empty id": (
        [fragment(None, A[:3], "t", id="a"), fragment(None, A[3:], id="", type="")],
        [A],
    ),
    "one index for all calls": ([fragment(0, A, "t", id="a"), fragment(0, B, "t", id="b")], [A, B]),
    "neither index nor id": ([fragment(None, A, "t"), fragment(None, B, "t")], [A, B]),
    "one id for all calls": ([fragment(3, A, "t", id="a"), fragment(-1, B, "t", id="a")], [A, B]),
    "only the names differ": ([fragment(0, A, "t"), fragment(0, B, "u")], [A, B]),
    "name and id repeated": (
        [fragment(0, A[:3], "t", id="a"), fragment(0, A[3:], "t", id="a")],
        [A],
    ),
    "a fresh id each time": (
        [fragment(0, A[:3], "t", id="a"), fragment(0, A[3:], id="fresh")],
        [A],
    ),
    "interleaved by id": (
        [
            fragment(id="a", name="t"),
            fragment(id="b", name="t"),
            fragment(None, A, id="a"),
            fragment(None, B, id="b"),
        ],
        [A, B],
    ),
    "arguments as an object": ([fragment(0, {"n": 1}, "t")], [A]),
    "each delta restates all": ([fragment(0, A[:size], "t") for size in (1, 4, 99)], [A]),
    "a placeholder first": ([fragment(0, "{}", "t"), fragment(0, A)], [A]),
    "the last delta restates all": (
        [fragment(0, A[:3], "t"), fragment(0, A[3:]), fragment(0, A)],
        [A],
    ),
    "restated with other spacing": ([fragment(0, A, "t"), fragment(0, '{"n":1}')], [A]),
    "restated twice, with the name": (
        [
            fragment(0, A, "t", id="a"),
            fragment(0, ' {"n":1}\n', "t", id="a"),
            fragment(0, {"n": 1}, "t"),
        ],
        [A],
    ),
    "the old function_call": (
        [delta(function_call={"name": "t"}), delta(function_call={"arguments": A})],
        [A],
    ),
    "a function_call beside tool_calls": (
        [
            delta(
                function_call={"name": "t", "arguments": A},
                tool_calls=[{"function": {"name": "t", "arguments": A}}],
            )
        ],
        [A],
    ),
    "an empty fragment": ([fragment(0, A, "t"), fragment(1)], [A]),
    "a split surrogate pair": (
        [fragment(0, '"\ud83d', "t"), fragment(0, '\ude00\ud83d"')],
        ['"\U0001f600\ufffd"'],
    ),
}


def interleave(queues, random):
    events = []
    while any(queues):
        waiting = [queue for queue in queues if queue]
        events.append(random.choice(waiting).pop(0))
    return events


@given(
    objects=st.lists(JSON_OBJECTS, min_size=1, max_size=4),
    cuts=st.lists(st.integers(0)),
    random=st.randoms(),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_any_split_and_any_interleaving_give_the_same_calls(objects, cuts, random, newline):
    expected = []
    queues = []
    for index, arguments in enumerate(objects):
        text = json.dumps(arguments, ensure_ascii=False)
        expected.append((index, f"i{index}", f"t{index}", text))
        pieces = [fragment(index, piece) for piece in slices(text, random.randint(1, 9))]
        queues.append([fragment(index, name=f"t{index}", id=f"i{index}"), *pieces])
    events = [*interleave(queues, random), delta("tool_calls")]
    lines = [f"data: {json.dumps(event, ensure_ascii=False)}{newline * 2}" for event in events]

    calls = decode("".join(lines).encode(), cuts=cuts).calls

    assert sorted((call.index, call.id, call.name, call.arguments) for call in calls) == expected


@pytest.mark.parametrize("habit", HABITS)
def test_calls_are_assembled_despite_a_servers_habit(habit):
    events, expected = HABITS[habit]

    calls = decode([*events, delta("stop")]).calls

    assert [call.arguments for call in calls] == expected


@pytest.mark.parametrize("habit", HABITS)
def test_every_call_gets_an_id_of_its_own(habit):
    events, expected = HABITS[habit]

    calls = decode([*events, delta("stop")]).calls

    assert len({call.id for call in calls if call.id}) == len(expected)


@pytest.mark.parametrize("names", [("", "find"), ("fi", "nd"), ("fi", "find")])
def test_a_name_may_come_late_or_in_pieces(names):
    events = [fragment(0, name=name, id="a") for name in names]

    assert [call.name for call in decode(events).calls] == ["find"]


@pytest.mark.parametrize(
    ("events", "ending", "is_cut"),
    [
        ([fragment(0, A, "t")], "unconfirmed", False),
        ([fragment(0, "", "t")], "failed", True),
        ([fragment(0, "", "t"), delta("length")], "cut", True),
        ([fragment(0, "", "t"), delta("content_filter")], "refused", True),
        ([fragment(0, "", "t"), delta("tool_calls")], "complete", False),
        ([fragment(0, A, "t"), delta("error")], "failed", False),
        ([fragment(0, A, "t"), delta("tool_calls"), {"error": "late"}], "failed", False),
    ],
)
def test_the_ending_decides_whether_a_call_is_cut(events, ending, is_cut):
    reply = decode(events)

    assert reply.ending == ending
    assert reply.calls[0].cut == is_cut


@pytest.mark.parametrize(("finish", "is_cut"), [("tool_calls", False), ("length", True)])
def test_a_custom_call_is_whole_only_in_a_complete_reply(finish, is_cut):
    custom = {"index": 0, "custom": {"name": "t", "input": A}}

    (call,) = decode([delta(tool_calls=[custom]), delta(finish)]).calls

    assert call.style == "custom"
    assert call.cut == is_cut


def test_a_providers_own_token_limit_shows_through_a_router():
    last = {"choices": [{"finish_reason": "tool_calls", "native_finish_reason": "MAX_TOKENS"}]}

    assert decode([last]).ending == "cut"


def test_a_refusal_is_shown_as_text():
    reply = decode([delta(refusal="No."), delta("stop")])

    assert reply.ending == "refused"
    assert reply.text == "No."


def test_a_whole_message_is_read_from_a_server_that_does_not_stream():
    calls = [{"function": {"name": "t", "arguments": text}} for text in (A, A)]

    reply = decode_body({"choices": [{"message": {"content": "Hi", "tool_calls": calls}}]})

    assert reply.ending == "complete"
    assert reply.text == "Hi"
    assert [call.arguments for call in reply.calls] == [A, A]


def test_a_whole_message_may_have_an_empty_delta_beside_it():
    choice = {"message": {"content": "Hi"}, "delta": {"content": ""}, "finish_reason": "stop"}

    assert decode_body({"choices": [choice]}).text == "Hi"


def test_a_whole_message_may_have_the_old_function_call():
    message = {"function_call": {"name": "t", "arguments": A}}

    reply = decode_body({"choices": [{"message": message, "finish_reason": "function_call"}]})

    assert [(call.name, call.arguments) for call in reply.calls] == [("t", A)]


def test_reasoning_under_two_keys_is_shown_and_kept_once():
    reply = decode([delta("stop", reasoning="hm", reasoning_content="hm")])

    assert (reply.reasoning, reply.opaque) == ("hm", {"reasoning_content": "hm"})


def test_reasoning_that_the_details_carry_is_not_kept_twice():
    details = [{"type": "reasoning.text", "text": "hm"}]

    reply = decode([delta("stop", reasoning="hm", reasoning_details=details)])

    assert (reply.reasoning, reply.opaque) == ("hm", {"reasoning_details": details})


def test_content_may_be_a_list_of_parts():
    parts = [{"thinking": [{"text": "hm"}]}, {"text": "yes"}]

    reply = decode([delta("stop", content=parts)])

    assert reply.reasoning == "hm"
    assert reply.text == "yes"


def test_reasoning_details_are_merged_to_be_sent_back():
    sealed = {"type": "reasoning.encrypted", "data": "x"}
    details = [
        {"type": "reasoning.text", "text": "h", "signature": "s"},
        {"type": "reasoning.text", "text": "m", "signature": None},
        sealed,
        sealed,
    ]

    reply = decode([delta(reasoning_details=[detail]) for detail in details])

    merged = {"type": "reasoning.text", "text": "hm", "signature": "s"}
    assert reply.opaque == {"reasoning_details": [merged, sealed, sealed]}
    assert reply.reasoning == "hm"


@pytest.mark.parametrize(
    "field",
    ["reasoning_content", "reasoning", "reasoning_text", "reasoning_opaque", "extra_content"],
)
def test_what_the_server_wants_back_is_kept(field):
    assert decode([delta("stop", **{field: "x"})]).opaque == {field: "x"}


@pytest.mark.parametrize(("reported", "cost"), [(0.5, 0.5), (-1, None), ("free", None)])
def test_usage_has_a_cost_only_if_it_is_an_amount(reported, cost):
    reply = decode([*answer("a"), usage(3, 4, cached=2, cost=reported)])

    assert reply.usage == ev.Usage(3, 4, 2, cost)


def test_reasoning_that_a_last_whole_message_restates_is_kept_once():
    message = {"content": "ok", "reasoning_content": "hm"}
    whole = {"choices": [{"message": message, "finish_reason": "stop"}]}

    reply = decode([delta(reasoning_content="hm"), whole])

    assert (reply.text, reply.reasoning, reply.opaque) == ("ok", "hm", {"reasoning_content": "hm"})
