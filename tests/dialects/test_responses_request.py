"""Histories and tools, written for the Responses API."""

from dataclasses import replace

import pytest

from tests.dialects.helpers import (
    CODE,
    COUNT,
    DOCUMENT,
    ECHO,
    HERE,
    IMAGE,
    build_body,
    decode,
    make_call,
    make_round,
)
from tests.support.server import items, message_item
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.history import UserMessage

SEALED = {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "SEALED"}
READABLE = {"type": "reasoning", "id": "r", "summary": [{"text": "hm"}]}
CALL = {"type": "function_call", "call_id": "c0", "name": "lab__echo", "arguments": "{}"}
CUSTOM_CALL = {"type": "custom_tool_call", "call_id": "k0", "name": "lab__code", "input": "AB-1"}
MESSAGE = message_item("ok")
NAMESPACES = {"namespaces": True}


def write_input(*entries, **features):
    return build_body("responses", *entries, features=features)["input"]


def write_tools(*tools, **request_fields):
    return build_body("responses", tools=tools, **request_fields)["tools"]


def received(*output, **round_fields):
    """Make the round that a stream of these items leaves in the history."""
    reply = decode(items(*output), "responses")
    return make_round(*reply.calls, text=reply.text, opaque=reply.opaque, **round_fields)


def test_items_go_back_to_their_origin_as_they_came():
    call = CALL | {"call_id": "long-" * 12, "namespace": "lab", "name": "echo"}
    output = [SEALED, {"type": "future_item"}, call]

    assert write_input(received(*output, origin=HERE))[:3] == output


def test_a_custom_call_goes_back_to_its_origin_as_it_came():
    assert write_input(received(CUSTOM_CALL, origin=HERE))[0] == CUSTOM_CALL


def test_a_broken_call_is_mended_even_for_its_origin():
    broken = CALL | {"name": "no such/tool", "arguments": "{oops"}

    assert write_input(received(broken, origin=HERE))[0] == CALL | {"name": "no_such_tool"}


@pytest.mark.parametrize(
    ("output", "reasoning", "sent"),
    [
        pytest.param([MESSAGE, SEALED], True, [MESSAGE], id="leading to nothing"),
        pytest.param([READABLE, MESSAGE], True, [MESSAGE], id="not encrypted, to OpenAI"),
        pytest.param([READABLE, MESSAGE], False, [READABLE, MESSAGE], id="readable, to others"),
        pytest.param([{"type": "reasoning"}, MESSAGE], False, [MESSAGE], id="empty"),
    ],
)
def test_reasoning_goes_back_only_if_the_server_can_use_it(output, reasoning, sent):
    assert write_input(received(*output, origin=HERE), reasoning=reasoning) == sent


def test_encrypted_reasoning_does_not_go_to_another_server():
    sent = write_input(received(SEALED, MESSAGE))

    assert sent == [{"type": "message", "role": "assistant", "content": "ok"}]


def test_text_and_calls_from_chat_become_items_in_order():
    sent = write_input(
        UserMessage("go"),
        make_round(make_call(), text="Let me see."),
        make_round(text="It said hi."),
    )

    assert sent == [
        {"role": "user", "content": "go"},
        {"type": "message", "role": "assistant", "content": "Let me see."},
        CALL | {"arguments": '{"text": "hi"}'},
        {"type": "function_call_output", "call_id": "c0", "output": "hi"},
        {"type": "message", "role": "assistant", "content": "It said hi."},
    ]


def test_parallel_calls_all_come_before_their_outputs():
    sent = write_input(make_round(make_call(), make_call(number=2, id="c1")))

    assert [(item["type"], item["call_id"]) for item in sent] == [
        ("function_call", "c0"),
        ("function_call", "c1"),
        ("function_call_output", "c0"),
        ("function_call_output", "c1"),
    ]


def test_a_call_gets_its_namespace_where_the_server_has_namespaces():
    call, _ = write_input(make_round(make_call()), namespaces=True)

    assert call["namespace"] == "lab"
    assert call["name"] == "echo"


def test_a_namespaced_call_is_flattened_where_the_server_has_none():
    call, _ = write_input(received(CALL | {"namespace": "lab", "name": "echo"}))

    assert call == CALL


def test_a_marker_becomes_a_function_call_with_its_validated_arguments():
    marker = make_call(style="marker", name="lab.echo", arguments="(hi)")

    call, _ = write_input(make_round(marker, validated={"text": "hi"}))

    assert call == CALL | {"arguments": '{"text": "hi"}'}


def test_a_custom_call_stays_custom_where_the_server_has_custom_tools():
    assert write_input(received(CUSTOM_CALL), custom_tools=True) == [
        CUSTOM_CALL,
        {"type": "custom_tool_call_output", "call_id": "k0", "output": "hi"},
    ]


def test_a_custom_call_becomes_a_function_call_where_the_server_has_none():
    call, output = write_input(received(CUSTOM_CALL))

    assert call["type"] == "function_call"
    assert call["arguments"] == '{"input": "AB-1"}'
    assert output["type"] == "function_call_output"


def test_an_id_that_another_server_used_twice_is_made_unique():
    first, _, second, output = write_input(make_round(make_call()), make_round(make_call(number=2)))

    assert second["call_id"] != first["call_id"]
    assert output["call_id"] == second["call_id"]


def test_broken_arguments_become_an_empty_object():
    call, _ = write_input(make_round(make_call(arguments='{"text": ')))

    assert call["arguments"] == "{}"


def test_an_image_goes_inside_its_calls_output():
    _, output = write_input(make_round(make_call(), media=[IMAGE]))

    assert output["output"] == [
        {"type": "input_text", "text": "hi"},
        {"type": "input_image", "image_url": "data:image/png;base64,ZG90", "detail": "auto"},
    ]


def test_an_image_is_only_named_to_a_model_that_takes_none():
    _, output = write_input(make_round(make_call(), media=[IMAGE]), images=False)

    assert output["output"] == "hi\n[This model cannot be sent image/png.]"


def test_a_document_reaches_a_model_that_takes_files():
    _, output = write_input(make_round(make_call(), media=[DOCUMENT]), files=True)

    assert output["output"][1] == {
        "type": "input_file",
        "filename": "a.pdf",
        "file_data": "data:application/pdf;base64,cGFnZQ==",
    }


def test_nothing_is_stored_so_reasoning_is_asked_for_encrypted():
    features = {"reasoning": True, "reasoning_effort": "low"}

    assert build_body("responses", system="Be brief.", features=features) == {
        "model": "m",
        "stream": True,
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "reasoning": {"effort": "low", "summary": "auto"},
        "instructions": "Be brief.",
        "input": [],
    }


@pytest.mark.parametrize("strict", [False, True])
def test_strict_is_always_stated(strict):
    assert write_tools(ECHO, features={"strict": strict})[0]["strict"] is strict


@pytest.mark.parametrize(
    ("spec", "input_format"),
    [
        (CODE, {"type": "grammar", "syntax": "regex", "definition": "[A-Z]+"}),
        (replace(CODE, grammar=None), {"type": "text"}),
    ],
)
def test_a_custom_tool_has_a_format(spec, input_format):
    assert write_tools(spec, features={"custom_tools": True})[0]["format"] == input_format


def test_tools_are_grouped_in_their_namespace():
    descriptions = {"lab": "x" * 2000}

    (group,) = write_tools(ECHO, COUNT, features=NAMESPACES, namespace_descriptions=descriptions)

    assert [tool["name"] for tool in group["tools"]] == ["echo", "count"]
    assert group["description"] == "x" * 1024


def test_a_tool_in_a_reserved_namespace_is_sent_flat():
    (tool,) = write_tools(replace(ECHO, name="web.get"), features=NAMESPACES)

    assert tool["name"] == "web__get"


@pytest.mark.parametrize(
    "controls",
    [ToolControls(choice=ToolChoice.forcing("lab.echo")), ToolControls(allowed=("lab.echo",))],
)
def test_a_tool_that_the_choice_names_is_sent_flat(controls):
    tools = write_tools(ECHO, COUNT, features=NAMESPACES, controls=controls)

    assert [tool["name"] for tool in tools] == ["lab__echo", "lab"]


def test_allowed_tools_are_listed_in_the_choice():
    body = build_body("responses", tools=[ECHO, COUNT], controls=ToolControls(allowed=(ECHO.name,)))

    allowed = [{"type": "function", "name": "lab__echo"}]
    assert body["tool_choice"] == {"type": "allowed_tools", "mode": "auto", "tools": allowed}


def test_a_deferred_tool_comes_with_the_servers_search():
    tool, search = write_tools(ECHO, deferred=frozenset({"lab.echo"}))

    assert tool["defer_loading"] is True
    assert search == {"type": "tool_search"}
