"""Histories and tools, written for Chat Completions."""

import re

import pytest

from tests.dialects.helpers import (
    CODE,
    COUNT,
    DOCUMENT,
    ECHO,
    ELSEWHERE,
    HERE,
    IMAGE,
    ONE_TEXT,
    build_body,
    make_call,
    make_round,
)
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.history import UserMessage

ECHO_REFERENCE = {"type": "function", "function": {"name": "lab__echo"}}


def write_messages(*entries, **features):
    return build_body("chat", *entries, features=features)["messages"]


def write_tool(spec, **features):
    return build_body("chat", tools=[spec], features=features)["tools"][0]


def test_a_round_is_an_assistant_message_and_a_tool_message():
    function = {"name": "lab__echo", "arguments": '{"text": "hi"}'}

    assert write_messages(UserMessage("go"), make_round(make_call())) == [
        {"role": "user", "content": "go"},
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": "c0", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "c0", "content": "hi"},
    ]


def test_content_is_empty_where_null_is_refused():
    assert write_messages(make_round(make_call()), null_content=False)[0]["content"] == ""


def test_a_user_never_follows_a_tool_directly():
    messages = write_messages(make_round(make_call()), UserMessage("go"))

    assert [message["role"] for message in messages] == ["assistant", "tool", "assistant", "user"]


def test_a_broken_call_is_harmless_in_the_history():
    broken = make_call(name="no such/tool", arguments="{oops")

    (call,) = write_messages(make_round(broken))[0]["tool_calls"]

    assert call["function"] == {"name": "no_such_tool", "arguments": "{}"}


def test_a_custom_call_stays_custom_where_the_server_has_custom_tools():
    entry = make_round(make_call(style="custom", arguments="AB"))

    (call,) = write_messages(entry, custom_tools=True)[0]["tool_calls"]

    assert call["custom"] == {"name": "lab__echo", "input": "AB"}


@pytest.mark.parametrize(("origin", "is_sent"), [(HERE, True), (ELSEWHERE, False)])
def test_opaque_data_goes_back_only_to_where_it_came_from(origin, is_sent):
    call = make_call(opaque={"extra_content": "signature"})
    entry = make_round(call, origin=origin, opaque={"reasoning_content": "hm"})

    message = write_messages(entry)[0]

    assert ("reasoning_content" in message) == is_sent
    assert ("extra_content" in message["tool_calls"][0]) == is_sent


def test_reasoning_is_echoed_on_every_message_where_it_must_be():
    reasoned = make_round(text="a", origin=HERE, opaque={"reasoning_content": "hm"})
    plain = make_round(text="b", origin=HERE)

    messages = write_messages(reasoned, plain, reasoning_on_every_message=True)

    assert [message["reasoning_content"] for message in messages] == ["hm", " "]


def test_another_servers_id_is_shortened_where_ids_must_be_short():
    reply, result = write_messages(make_round(make_call(id="call_long")), short_ids=True)

    call_id = reply["tool_calls"][0]["id"]
    assert re.fullmatch("[a-z0-9]{9}", call_id)
    assert result["tool_call_id"] == call_id


def test_media_follow_the_results_in_a_message_from_the_user():
    messages = write_messages(make_round(make_call(), media=[IMAGE, DOCUMENT]), files=True)

    caption = {"type": "text", "text": "Returned by lab.echo:"}
    file = {"filename": "a.pdf", "file_data": "data:application/pdf;base64,cGFnZQ=="}
    assert messages[-1]["content"] == [
        caption,
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,ZG90"}},
        caption,
        {"type": "file", "file": file},
    ]


def test_a_function_has_a_flat_name():
    function = {"name": "lab__echo", "description": "Repeat a text.", "parameters": ONE_TEXT}

    assert write_tool(ECHO) == {"type": "function", "function": function}


def test_a_function_is_strict_where_the_profile_asks():
    assert write_tool(ECHO, strict=True)["function"]["strict"] is True


def test_a_custom_tool_has_its_grammar():
    grammar = {"syntax": "regex", "definition": "[A-Z]+"}

    tool = write_tool(CODE, custom_tools=True)

    assert tool["custom"]["format"] == {"type": "grammar", "grammar": grammar}


def test_a_grammar_is_described_where_the_server_has_no_custom_tools():
    assert write_tool(CODE)["function"]["description"].endswith("regex grammar:\n[A-Z]+")


@pytest.mark.parametrize(
    ("controls", "sent"),
    [
        (ToolControls(), None),
        (ToolControls(choice=ToolChoice("required")), "required"),
        (ToolControls(choice=ToolChoice("none"), allowed=("lab.echo",)), "none"),
        (ToolControls(choice=ToolChoice.forcing("lab.echo")), ECHO_REFERENCE),
        (
            ToolControls(allowed=("lab.echo",)),
            {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [ECHO_REFERENCE]}},
        ),
    ],
)
def test_the_controls_become_a_tool_choice(controls, sent):
    assert build_body("chat", tools=[ECHO, COUNT], controls=controls).get("tool_choice") == sent


@pytest.mark.parametrize(
    ("tools", "chosen", "sent"),
    [([], "", None), ([ECHO], "", "none"), ([ECHO], "high", "high")],
)
def test_the_effort_for_tools_applies_unless_one_is_chosen(tools, chosen, sent):
    features = {"chat_reasoning_effort": "none", "reasoning_effort": chosen}

    assert build_body("chat", tools=tools, features=features).get("reasoning_effort") == sent
