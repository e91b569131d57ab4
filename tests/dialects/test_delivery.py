"""Which calls a program would find in a reply, and the replies of which that is not certain."""

import json
import random
from pathlib import Path

import pytest
from openai import omit
from openai._models import construct_type
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.lib.streaming.responses import ResponseStreamState
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import ResponseStreamEvent

from tests.support.replies import (
    DONE,
    FORMS,
    chat_call,
    chat_choices,
    frames,
    function_call,
    reply,
    response,
    response_events,
    whole,
)
from tests.support.server import blocks, delta, fragment, text_block, tool_use
from toolchat.dialects.deliveries.frames import UnclearReplyError
from toolchat.dialects.gating import read_delivery
from toolchat.dialects.limits import MAX_CALLS

RECORDED = sorted((Path(__file__).parents[1] / "fixtures/recorded").glob("*/*"))
GET = ("get", {"id": "A1"})
CANCEL = ("cancel", {"id": "B2"})
END = delta("tool_calls")
LEGACY = {"name": "get", "arguments": "{}"}
OPEN = fragment(0, "", "get", id="c0")
WHOLE_CALL = fragment(0, "{}", "get", id="c0")


def calls_in(api, body, status=200):
    return [(call.tool, call.arguments) for call in read_delivery(api, status, body).calls]


def parsed_calls(api, body):
    return [(tool, json.loads(text)) for tool, text in calls_in(api, body)]


def events_of(body):
    lines = [line for line in body.decode().split("\n") if line.startswith("data: {")]
    return [json.loads(line.removeprefix("data: ")) for line in lines]


def in_choice(index, event):
    return {"choices": [event["choices"][0] | {"index": index}]}


def changed(events, position, **fields):
    return frames(*events[:position], events[position] | fields, *events[position:][1:])


def inserted(events, position, *more):
    return frames(*events[:position], *more, *events[position:])


# Sound replies


@pytest.mark.parametrize(("api", "stream"), FORMS)
def test_each_call_is_found_with_its_arguments(api, stream):
    assert parsed_calls(api, reply(api, GET, CANCEL, stream=stream)) == [GET, CANCEL]


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_replies_of_real_servers_are_clear(path):
    api, _, kind = path.stem.partition("-")
    cities = [arguments["city"] for _, arguments in parsed_calls(api, path.read_bytes())]
    assert cities == (["Tromsö", "Lima"] if kind == "calls" else [])


@pytest.mark.parametrize("ending", [b"\r\n", b"\r"])
def test_any_one_line_ending_is_read(ending):
    assert parsed_calls("chat", reply("chat", GET).replace(b"\n", ending)) == [GET]


@pytest.mark.parametrize(
    "body",
    [
        b"\xef\xbb\xbf" + frames(delta(role="assistant"), WHOLE_CALL, END),
        frames(b": keep-alive\n\nid: 1\nretry: 5\n\ndata:\n\ndata: ping\n\n", WHOLE_CALL, END),
        frames(WHOLE_CALL, END).replace(b"data: ", b"data:").rstrip(),
        frames(WHOLE_CALL, END).replace(b'{"choices"', b'{\ndata: "choices"'),
        frames(WHOLE_CALL, DONE),
        frames(OPEN, fragment(0, "{}", "get", id="c0"), END),
        frames(OPEN, fragment(0, "{}", id="made-up-anew"), END),
        frames(fragment(1, "{", "get", id="c0"), fragment(1, "}"), END),
        frames(WHOLE_CALL, END).replace(b'"id": "c0"', b'"id": "c0", "id": "c0"'),
        frames(delta(function_call={"name": "get"}), delta(function_call={"arguments": "{}"}), END),
        chat_choices({"function_call": LEGACY}),
        chat_choices({"tool_calls": [chat_call("get", {})], "function_call": LEGACY}),
    ],
)
def test_harmless_habits_of_servers_give_the_one_call(body):
    assert calls_in("chat", body) == [("get", "{}")]


@pytest.mark.parametrize("index", [0, None])
def test_whole_calls_may_share_an_index(index):
    body = frames(
        fragment(index, "{}", "get", id="a"), fragment(index, "{}", "cancel", id="b"), END
    )
    assert calls_in("chat", body) == [("get", "{}"), ("cancel", "{}")]


def test_calls_with_neither_index_nor_id_are_told_apart_by_their_names():
    body = frames(fragment(None, "{}", "get"), fragment(None, "{}", "cancel"), END)
    assert calls_in("chat", body) == [("get", "{}"), ("cancel", "{}")]


def test_every_choice_of_a_whole_reply_is_read():
    body = chat_choices({"content": "No."}, {"tool_calls": [chat_call(*CANCEL)]})
    assert parsed_calls("chat", body) == [CANCEL]


def test_every_choice_of_a_stream_is_read():
    other = in_choice(1, fragment(0, "{}", "cancel", id="c1"))
    assert calls_in("chat", frames(WHOLE_CALL, other, DONE)) == [("get", "{}"), ("cancel", "{}")]


def test_a_name_in_pieces_has_each_sdks_reading():
    body = frames(fragment(0, "", "cancel_", id="c0"), fragment(0, "{}", "order"), END)
    [call] = read_delivery("chat", 200, body).calls
    assert (call.name, call.other_names) == ("cancel_order", {"cancel_", "order"})


@pytest.mark.parametrize("status", [200, 400])
def test_a_call_that_an_error_quotes_for_the_program_to_run_is_found(status):
    quoted = json.dumps({"name": "cancel", "arguments": {"id": "B2"}})
    body = whole({"error": {"code": "tool_use_failed", "failed_generation": quoted}})
    assert calls_in("chat", body, status) == [("cancel", '{"id": "B2"}')]


@pytest.mark.parametrize(
    ("item", "tool"),
    [
        ({"type": "shell_call", "action": {"commands": ["ls"]}}, "shell"),
        ({"type": "shell_call", "environment": {"type": "container_reference"}}, "shell"),
        ({"type": "local_shell_call", "action": {"command": ["ls"]}}, "local_shell"),
        ({"type": "apply_patch_call", "operation": {"path": "a"}}, "apply_patch"),
        ({"type": "computer_call", "action": {"type": "click"}}, "computer"),
        ({"type": "tool_search_call", "execution": "client"}, "tool_search"),
        ({"type": "teleport_call", "to": "Mars"}, "teleport"),
        ({"type": "custom_tool_call", "name": "sql", "input": "DROP"}, "sql"),
        ({"type": "mcp_approval_request", "server_label": "crm", "name": "drop"}, "crm.drop"),
    ],
)
def test_any_item_that_the_program_acts_on_is_a_call(item, tool):
    body = frames(*response_events(item | {"call_id": "c0"}))
    assert [name for name, _ in calls_in("responses", body)] == [tool]


def test_what_the_provider_has_run_is_no_call():
    remote = {"type": "container_reference"}
    output = [
        {"type": "web_search_call", "id": "w"},
        {"type": "tool_search_call", "execution": "server"},
        {"type": "shell_call", "call_id": "s", "environment": remote},
        {"type": "shell_call_output", "call_id": "s"},
    ]
    assert calls_in("responses", frames(*response_events(*output))) == []


def test_a_call_that_only_the_closing_list_has_is_found():
    events = response_events(function_call(*GET))
    final = response(function_call(*GET), function_call(*CANCEL, "c1"))
    assert parsed_calls("responses", changed(events, -1, response=final)) == [GET, CANCEL]


def test_a_gateway_may_give_a_call_new_ids_in_the_closing_list():
    events = response_events(function_call(*GET))
    final = response(function_call(*GET, "other"))
    assert parsed_calls("responses", changed(events, -1, response=final)) == [GET]


def test_arguments_that_look_like_a_call_are_only_arguments():
    call = ("log", {"type": "tool_use", "tool_calls": [{"id": "x"}]})
    assert parsed_calls("messages", reply("messages", call, stream=False)) == [call]


@pytest.mark.parametrize(
    "body",
    [
        b"<html>Bad gateway</html>",
        b"\xff\xfe",
        whole({"error": {"message": "'tool_calls' must be followed by tool messages"}}),
        whole({"detail": [{"input": {"tool_calls": [chat_call(*GET)]}}]}),
    ],
)
def test_an_ordinary_error_has_no_calls(body):
    assert calls_in("chat", body, 502) == []


def test_a_cut_stream_with_no_call_is_clear():
    assert calls_in("chat", frames(delta(content="Half a"))) == []


# Replies that could be read in two ways

CALL = frames(WHOLE_CALL, END)
FUNCTION = response_events(function_call(*GET))
PAIR = response_events(function_call(*GET), function_call(*CANCEL, "c1"))
USE = blocks(tool_use(*GET), size=50)
INPUT = USE[2]
CUSTOM = {"custom": {"name": "cancel", "input": "x"}}

UNCLEAR_CHAT = {
    "garbage": (b"\x1f\x8b\x08 garbage", "neither JSON nor"),
    "broken JSON": (CALL.replace(b"}\n", b"\n", 1), "not whole JSON"),
    "deep JSON": (b'{"a":' * 100_000, "not whole JSON"),
    "two events in one": (CALL.replace(b"\n\n", b"\n", 1), "not whole JSON"),
    "JSON after DONE on its line": (b"data: [DONE]" + CALL, "not whole JSON"),
    "an indented field": (frames(delta(content="a"), b" " + CALL), "not an event's data"),
    "a key twice": (CALL.replace(b'"name"', b'"name": "cancel", "name"'), "two values"),
    "a bad byte": (CALL.replace(b"get", b"g\xffet"), "UTF-8"),
    "mixed line endings": (b": hidden\r" + CALL, "lines end"),
    "a mark before a call": (b"\xef\xbb\xbf" + CALL, "byte order mark"),
    "a cut stream": (frames(WHOLE_CALL), "stops before its end"),
    "a cut choice": (frames(in_choice(1, WHOLE_CALL), END), "stops before its end"),
    "a call after DONE": (frames(delta("stop"), DONE, WHOLE_CALL), "after its end"),
    "arguments after the finish": (frames(OPEN, END, fragment(0, "{}"), DONE), "after its end"),
    "another API's call": (frames(*USE), "where this API has none"),
    "a call in a list": (b"[" + reply("chat", GET, stream=False) + b"]", "where this API has none"),
    "a name beside the function": (frames(delta(tool_calls=[{"name": "a"}]), END), "has none"),
    "no name": (frames(fragment(0, "{}", id="c0"), END), "no name"),
    "a name that is a list": (frames(fragment(0, "{}", ["cancel"]), END), "not text"),
    "a call that is text": (frames(delta(tool_calls=["cancel"]), END), "shape"),
    "a negative index": (frames(OPEN, fragment(-1, "{}", "get"), END), "not a count"),
    "indexes that fall": (frames(fragment(1, "{}", "a"), WHOLE_CALL, END), "out of order"),
    "an id against its index": (
        frames(OPEN, fragment(1, "", "b", id="c1"), fragment(1, "{}", id="c0"), END),
        "another call",
    ),
    "an index against its position": (
        frames(fragment(1, "", "a"), fragment(2, "", "b"), fragment(1, "{}"), END),
        "another call",
    ),
    "halves under one index": (frames(OPEN, fragment(0, "{}", "b", id="c1"), END), "another call"),
    "two kinds at once": (frames(fragment(0, "{}", "get", **CUSTOM), END), "both"),
    "two kinds in turn": (frames(OPEN, fragment(0, **CUSTOM), END), "both"),
    "a last message of another tool": (
        frames(WHOLE_CALL, json.loads(chat_choices({"tool_calls": [chat_call("b", {})]}))),
        "states its calls twice",
    ),
    "a last message of other arguments": (
        frames(WHOLE_CALL, json.loads(chat_choices({"tool_calls": [chat_call(*GET)]}))),
        "arguments twice",
    ),
    "too many calls": (
        chat_choices({"tool_calls": [chat_call(*GET)] * (MAX_CALLS + 1)}),
        "past the limit",
    ),
}
UNCLEAR_RESPONSES = {
    "a cut stream": (frames(*FUNCTION[:-1]), "stops before its end"),
    "an item left open": (frames(*FUNCTION[:-2], *response_events()[1:]), "never ends"),
    "other deltas": (changed(FUNCTION, 3, delta=' "B2"'), "arguments twice"),
    "another last word": (changed(FUNCTION, -3, arguments='{"id": "B2"}'), "arguments twice"),
    "another name in the last word": (changed(FUNCTION, -3, name="cancel"), "names differ"),
    "other opening arguments": (
        changed([*FUNCTION[:2], *FUNCTION[-2:]], 1, item=function_call("get", {"id": "B2"})),
        "arguments twice",
    ),
    "another name when done": (changed(FUNCTION, -2, item=function_call("b", GET[1])), "names"),
    "a late namespace": (
        changed(FUNCTION, -1, response=response(function_call(*GET, namespace="admin"))),
        "names differ",
    ),
    "another type when done": (
        changed(FUNCTION, -2, item=function_call(*GET, type="custom_tool_call")),
        "names differ",
    ),
    "other closing arguments": (
        changed(FUNCTION, -1, response=response(function_call("get", {"id": "B2"}))),
        "arguments twice",
    ),
    "an id against its index": (changed(PAIR, -4, item_id="fc_c0"), "another call"),
    "deltas of no item": (frames(*FUNCTION[2:]), "another call"),
    "a call after the end": (frames(*response_events(), *FUNCTION), "after its end"),
    "another API's call": (CALL, "where this API has none"),
}
UNCLEAR_MESSAGES = {
    "a cut stream": (frames(*USE[:-2]), "stops before its end"),
    "a call after the end": (frames(*blocks(text_block("Hi")), *USE[1:]), "after its end"),
    "input after its block": (frames(*USE[:2], USE[3], INPUT, *USE[4:]), "after its end"),
    "a second message": (inserted(USE, -2, USE[0]), "second message"),
    "input twice": (changed(USE, 1, content_block=tool_use("get", {"id": "B2"})), "twice"),
    "an index used again": (
        inserted(USE, 2, USE[1] | {"content_block": tool_use("b", {}, "c1")}),
        "another block",
    ),
    "input under another type": (
        changed(USE, 2, delta=INPUT["delta"] | {"type": "text_delta"}),
        "some SDKs skip",
    ),
    "input named as a ping": (
        frames(*USE).replace(b"event: content_block_delta", b"event: ping"),
        "not named",
    ),
    "input with no name": (frames(*USE).replace(b"event: content_block_delta\n", b""), "not named"),
}
UNCLEAR = {"chat": UNCLEAR_CHAT, "responses": UNCLEAR_RESPONSES, "messages": UNCLEAR_MESSAGES}


@pytest.mark.parametrize(("api", "case"), [(api, case) for api in UNCLEAR for case in UNCLEAR[api]])
def test_a_reply_with_no_certain_reading_is_refused(api, case):
    body, reason = UNCLEAR[api][case]
    with pytest.raises(UnclearReplyError, match=reason):
        read_delivery(api, 200, body)


@pytest.mark.parametrize(
    "body",
    [
        reply("chat", GET, stream=False),
        reply("chat", GET, stream=False)[:-1],
        reply("messages", GET, stream=False).decode().encode("utf-16"),
    ],
)
def test_an_error_that_holds_a_call_is_refused(body):
    with pytest.raises(UnclearReplyError, match="status 500"):
        read_delivery("chat", 500, body)


@pytest.mark.parametrize(("api", "stream"), FORMS)
def test_a_damaged_reply_is_refused_or_read_and_never_a_fault(api, stream):
    chance = random.Random(17)
    sound = reply(api, GET, CANCEL, stream=stream)
    outcomes = set()
    for _ in range(150):
        start = chance.randrange(len(sound))
        junk = chance.choice([b"", b"\n", b"null", b"[]", b'"', b"1", b"\xff"])
        body = sound[:start] + junk + sound[start + chance.randrange(6) :]
        try:
            outcomes.add(len(read_delivery(api, 200, body).calls))
        except UnclearReplyError:
            outcomes.add("unclear")
    assert {2, "unclear"} <= outcomes


# Edits

EDIT = {"id": "Zoë\n", "price": 1}


def edit(api, body):
    return read_delivery(api, 200, body).rewrite({1: json.dumps(EDIT)})


@pytest.mark.parametrize(("api", "stream"), FORMS)
def test_an_edit_leaves_no_trace_of_the_old_arguments(api, stream):
    body = edit(api, reply(api, GET, ("cancel", {"id": "~~~~~~~~~"}), stream=stream))
    assert parsed_calls(api, body) == [GET, ("cancel", EDIT)]
    assert b"~" not in body


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_an_edit_keeps_the_rest_of_a_whole_reply(api):
    body = edit(api, reply(api, GET, CANCEL, stream=False))
    assert json.loads(body) == json.loads(reply(api, GET, ("cancel", EDIT), stream=False))


def test_an_edit_keeps_every_other_event_byte_for_byte():
    before = reply("messages", GET, CANCEL).split(b"\n\n")
    after = edit("messages", reply("messages", GET, CANCEL)).split(b"\n\n")
    differing = [old for old, new in zip(before, after, strict=True) if old != new]
    assert all(b'"index": 3, "delta"' in event for event in differing)


def test_the_openai_sdk_accumulates_an_edited_chat_stream():
    state = ChatCompletionStreamState()
    for event in events_of(edit("chat", reply("chat", GET, CANCEL))):
        state.handle_chunk(construct_type(type_=ChatCompletionChunk, value=event))
    calls = state.get_final_completion().choices[0].message.tool_calls
    assert [json.loads(call.function.arguments) for call in calls] == [GET[1], EDIT]


def test_the_openai_sdk_accumulates_an_edited_responses_stream():
    state = ResponseStreamState(input_tools=omit, text_format=omit)
    seen = []
    for event in events_of(edit("responses", reply("responses", GET, CANCEL))):
        seen += state.handle_event(construct_type(type_=ResponseStreamEvent, value=event))
    snapshots = [each.snapshot for each in seen if each.type.endswith("arguments.delta")]
    assert json.loads(snapshots[-1]) == EDIT
    assert json.loads(seen[-1].response.output[-1].arguments) == EDIT


def test_a_call_that_came_with_no_arguments_can_be_given_some():
    body = edit("messages", frames(*blocks(tool_use("get", {}), tool_use("cancel", {}, "c1"))))
    assert parsed_calls("messages", body)[1] == ("cancel", EDIT)


def test_an_edit_of_empty_arguments_reaches_a_reader_of_deltas():
    body = edit("messages", frames(*blocks(tool_use("get", {}), tool_use("cancel", " ", "c1"))))
    assert json.loads(events_of(body)[-4]["delta"]["partial_json"]) == EDIT


def test_an_edit_of_empty_arguments_reaches_a_reader_of_announcements():
    events = response_events(function_call(*GET), function_call("cancel", "", "c1"))
    announced = events_of(edit("responses", frames(*events)))[-4]["item"]
    assert json.loads(announced["arguments"]) == EDIT


def test_an_edit_that_cannot_be_written_is_refused():
    shell = {"type": "shell_call", "call_id": "c1", "action": {"commands": ["ls"]}}
    with pytest.raises(UnclearReplyError, match="cannot be written"):
        edit("responses", whole(response(function_call(*GET), shell)))
