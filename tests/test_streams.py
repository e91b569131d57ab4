"""Bytes into replies, in every dialect."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.server import answer, asking, delta, fragment, items, slices, sse
from toolchat import events as ev
from toolchat.wire import decoder_for, limits
from toolchat.wire.arguments import ArgumentsError, parse_object, read_arguments
from toolchat.wire.sse import LineBuffer

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(st.text(max_size=5), JSON, max_size=3)
ONE_TEXT = {"properties": {"text": {"type": "string"}}, "required": ["text"]}
A, B = '{"n": 1}', '{"n": 2}'


def decode(stream, api="chat", cuts=()):
    data = stream if isinstance(stream, bytes) else sse(stream).encode()
    buffer, decoder = LineBuffer(), decoder_for(api, 1)
    edges = [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
    for start, end in zip(edges, edges[1:], strict=False):  # noqa: RUF007
        decoder.feed(buffer.feed(data[start:end]))
    decoder.feed(buffer.rest())
    decoder.close()
    return decoder.reply()


@given(
    st.lists(OBJECTS, min_size=1, max_size=4), st.lists(st.integers(0)), st.randoms(), st.sampled_from(["\n", "\r\n"])
)
def test_any_split_and_any_interleaving_give_the_same_calls(objects, cuts, random, ending):
    texts = [json.dumps(each, ensure_ascii=False) for each in objects]
    queues = [
        [fragment(n, name=f"t{n}", id=f"i{n}"), *(fragment(n, piece) for piece in slices(text, random.randint(1, 9)))]
        for n, text in enumerate(texts)
    ]
    events = []
    while waiting := [queue for queue in queues if queue]:
        events.append(random.choice(waiting).pop(0))
    lines = (f"data: {json.dumps(event, ensure_ascii=False)}{ending * 2}" for event in [*events, delta("tool_calls")])
    reply = decode("".join(lines).encode(), cuts=cuts)
    assert sorted((c.index, c.id, c.name, c.arguments) for c in reply.calls) == [
        (n, f"i{n}", f"t{n}", text) for n, text in enumerate(texts)
    ]


@given(st.lists(JSON | st.fixed_dictionaries({"choices": st.tuples(st.fixed_dictionaries({"delta": JSON}))})))
def test_no_event_can_crash_a_decoder(events):
    assert {decode(events, api).ending for api in ("chat", "responses", "text")} <= {"failed", "unconfirmed"}


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([fragment(None, A[:3], "t", id="a"), fragment(None, A[3:], id="", type="")], [A]),
        ([fragment(0, A, "t", id="a"), fragment(0, B, "t", id="b")], [A, B]),
        ([fragment(None, A, "t"), fragment(None, B, "t")], [A, B]),
        ([fragment(3, A, "t", id="a"), fragment(-1, B, "t", id="a")], [A, B]),
        ([fragment(0, A[:3], "t", id="a"), fragment(0, A[3:], "t", id="a")], [A]),
        ([fragment(0, A[:3], "t", id="a"), fragment(0, A[3:], id="fresh-each-time")], [A]),
        (
            [
                fragment(id="a", name="t"),
                fragment(id="b", name="t"),
                fragment(None, A, id="a"),
                fragment(None, B, id="b"),
            ],
            [A, B],
        ),
        ([fragment(0, {"n": 1}, "t")], [A]),
        ([fragment(0, A[:size], "t") for size in (1, 4, 99)], [A]),
        ([fragment(0, "{}", "t"), fragment(0, A)], [A]),
        ([fragment(0, A[:3], "t"), fragment(0, A[3:]), fragment(0, A)], [A]),
        ([fragment(0, '"\ud83d', "t"), fragment(0, '\ude00\ud83d"')], ['"\U0001f600\ufffd"']),
    ],
)
def test_dialects(events, expected):
    calls = decode([*events, delta("stop")]).calls
    assert [call.arguments for call in calls] == expected
    assert len({call.id for call in calls} - {""}) == len(expected)


@pytest.mark.parametrize(
    ("events", "ending", "cut"),
    [
        ([fragment(0, A, "t")], "unconfirmed", False),
        ([fragment(0, "", "t")], "failed", True),
        ([fragment(0, "", "t"), delta("length")], "cut", True),
        ([fragment(0, "", "t"), delta("tool_calls")], "complete", False),
        ([fragment(0, A, "t"), delta("tool_calls"), {"error": {"message": "late"}}], "failed", False),
    ],
)
def test_endings(events, ending, cut):
    reply = decode(events)
    assert (reply.ending, reply.calls[0].cut) == (ending, cut)


def test_limits_refuse_clearly(monkeypatch):
    assert "nested" in decode(b"data: " + b"[" * 100_000 + b"\n\n").problem
    assert "512 calls" in decode(asking(*[("t", {})] * 513)).problem
    monkeypatch.setattr(limits, "REPLY_CHARS", 100)
    assert "100 characters" in decode(answer("x" * 101)).problem


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1}{"a": 2}',
        '{"a": NaN}',
        '{"a": 1e999}',
        '{"a": 1, "a": 2}',
        "[1]",
        '{"a": "b',
        '{"a":' + "[" * 70 + "]" * 70 + "}",
    ],
)
def test_doubtful_json_is_refused(text):
    with pytest.raises(ArgumentsError):
        parse_object(text)


@given(OBJECTS, st.integers(1, 12))
def test_markers_survive_any_split(arguments, size):
    arguments["tricky"] = ')</tool> <think> \\" '
    reply = decode(answer(f"Look: <tool>a.b({json.dumps(arguments)})</tool> a < b", size), "text")
    assert reply.text == "Look:  a < b"
    assert [(call.name, read_arguments(call, {})) for call in reply.calls] == [("a.b", (arguments, ""))]


@given(OBJECTS, st.data())
def test_a_cut_marker_never_becomes_a_call(arguments, data):
    whole = f"<tool>a.b({json.dumps(arguments)})</tool>"
    assert all(call.cut for call in decode(answer(whole[: data.draw(st.integers(0, len(whole) - 1))]), "text").calls)


@pytest.mark.parametrize(
    ("written", "guessed"),
    [
        ("<TOOL> a.b ({'text': \"it's\",}) </Tool>", True),
        ('<tool>a.b(text="it\'s")</tool>', True),
        ('<tool>a.b({text: "it\'s"})</tool>', True),
        ("<tool>a.b(it's)</tool>", True),
        ('<tool_call>\n{"name": "a.b", "arguments": {"text": "it\'s"}}\n</tool_call>', False),
        ('no <tool>a.b("x")</tool></think><tool>a.b({"text": "it\'s"})</tool>', False),
    ],
)
def test_loose_markers(written, guessed):
    (call,) = decode(answer(written, 2), "text").calls
    arguments, guess = read_arguments(call, ONE_TEXT)
    assert (call.name, arguments, bool(guess)) == ("a.b", {"text": "it's"}, guessed)


@pytest.mark.parametrize("size", [1, 4, 100])
@pytest.mark.parametrize(
    ("written", "text", "reasoning"),
    [
        ("<think>hm</think>\n\nyes", "yes", "hm"),
        ("hm\n</think>\nyes", "yes", "hm"),
        ("Use <think>a</think> or `</think>`", "Use <think>a</think> or `</think>`", ""),
        ("<tool>a.b({})</tool> <thi", "<tool>a.b({})</tool> <thi", ""),
    ],
)
def test_reasoning_is_kept_apart(written, text, reasoning, size):
    reply = decode(answer(written, size))
    assert (reply.text, reply.reasoning, reply.calls) == (text, reasoning, [])


def test_responses_take_arguments_from_whichever_event_has_them():
    item = {"type": "function_call", "id": "f", "call_id": "c", "name": "t", "arguments": "{}"}
    added = {"type": "response.output_item.added", "item": item | {"arguments": ""}}
    for event in (
        {"type": "response.function_call_arguments.done", "arguments": A},
        {"type": "response.function_call_arguments.delta", "delta": A},
    ):
        assert [call.arguments for call in decode([added, event, *items(item)], "responses").calls] == [A]


def test_responses_report_hosted_tools_refusals_and_cuts():
    refusing = {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}
    reply = decode(items({"type": "web_search_call", "action": {"query": "q"}}, refusing), "responses")
    assert (reply.ending, reply.text, reply.calls, reply.hosted[0][0]) == ("refused", "No.", [], "web_search_call")
    cut = {"type": "response.incomplete", "response": {"usage": {"input_tokens": 3, "output_tokens": 4}}}
    assert (decode([cut], "responses").ending, decode([cut], "responses").usage) == ("cut", ev.Usage(3, 4))
