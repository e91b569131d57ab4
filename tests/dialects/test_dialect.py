"""What callers may ask of any dialect."""

import json
from dataclasses import replace
from typing import get_args

import pytest

from tests.dialects.helpers import CODE, ECHO, build_body
from toolchat.config.schema import Api, Profile
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.history import UserMessage
from toolchat.dialects import DIALECTS
from toolchat.dialects.errors import error_message

NATIVE_APIS = ["chat", "responses"]
OPEN_DICT = {"type": "object", "properties": {"tags": {"type": "object"}}}


def test_every_api_in_the_config_has_a_dialect():
    assert tuple(DIALECTS) == get_args(Api)


@pytest.mark.parametrize(
    ("api", "field"),
    [("chat", "messages"), ("responses", "input"), ("messages", "messages"), ("text", "messages")],
)
def test_the_history_comes_last_even_after_the_profiles_own_fields(api, field):
    body = build_body(api, UserMessage("go"), features={"extra_body": {"seed": 1}})

    assert list(body)[-2:] == ["seed", field]


@pytest.mark.parametrize("api", NATIVE_APIS)
def test_the_prompt_fields_are_keys_of_the_body(api):
    body = build_body(api, system="Be brief.", tools=[ECHO])

    assert set(DIALECTS[api].prompt_fields) <= set(body)


@pytest.mark.parametrize("api", NATIVE_APIS)
def test_no_choice_is_sent_to_a_server_that_has_none(api):
    controls = ToolControls(choice=ToolChoice("required"))

    body = build_body(api, tools=[ECHO], controls=controls, features={"tool_choice": False})

    assert "tool_choice" not in body


@pytest.mark.parametrize("api", NATIVE_APIS)
def test_parallel_calls_can_be_switched_off(api):
    body = build_body(api, tools=[ECHO], controls=ToolControls(parallel=False))

    assert body["parallel_tool_calls"] is False


@pytest.mark.parametrize("api", NATIVE_APIS)
def test_a_definition_is_the_json_that_a_request_has(api):
    dialect = DIALECTS[api]

    definition = dialect.define_tool(ECHO, Profile(api=api))

    assert [json.loads(definition.render())] == build_body(api, tools=[ECHO])[dialect.tools_field]
    assert definition.language == "json"


def test_a_definition_for_markers_is_prose():
    definition = DIALECTS["text"].define_tool(ECHO, Profile(api="text"))

    assert definition.render(indent=2).startswith("lab.echo: Repeat a text.")
    assert definition.language == ""


@pytest.mark.parametrize(
    ("profile", "reason"),
    [
        (Profile(), None),
        (Profile(strict=True), "tags is an open dict"),
        (Profile(strict=True, custom_tools=True), None),
    ],
)
def test_only_a_function_that_should_be_strict_has_a_lax_reason(profile, reason):
    spec = replace(CODE, parameters=OPEN_DICT)

    assert DIALECTS["chat"].define_tool(spec, profile).lax_reason == reason


@pytest.mark.parametrize(
    ("api", "profile", "can_limit"),
    [
        ("chat", Profile(allowed_tools=True), True),
        ("chat", Profile(), False),
        ("responses", Profile(allowed_tools=True, tool_choice=False), False),
        ("messages", Profile(allowed_tools=True), False),
        ("text", Profile(allowed_tools=True), False),
    ],
)
def test_limiting_tools_needs_both_the_api_and_the_server(api, profile, can_limit):
    assert DIALECTS[api].can_limit_tools(profile) == can_limit


@pytest.mark.parametrize(
    ("api", "tool_search", "can_search"),
    [("responses", True, True), ("responses", False, False), ("chat", True, False)],
)
def test_searching_tools_needs_both_the_api_and_the_server(api, tool_search, can_search):
    assert DIALECTS[api].can_search_tools(Profile(tool_search=tool_search)) == can_search


@pytest.mark.parametrize(("api", "native"), [("text", "chat"), ("responses", "responses")])
def test_every_dialect_has_a_native_one(api, native):
    assert DIALECTS[api].native.name == native


@pytest.mark.parametrize(
    ("message", "sent", "changes"),
    [
        ("content: field required", '"content":null', {"null_content": False}),
        ("Image input is not supported", '"image_url":{}', {"images": False}),
        ("parallel_tool_calls is unknown", '"parallel_tool_calls":false', {"parallel": None}),
    ],
)
def test_a_workaround_leaves_out_what_the_server_refused(message, sent, changes):
    assert DIALECTS["chat"].find_workaround(message, sent, applied={}).changes == changes


def test_a_workaround_tells_the_user_what_changed():
    workaround = DIALECTS["chat"].find_workaround("no strict", '"strict":true', applied={})

    assert workaround.notice == (
        "The server refused a field (no strict). Going on with strict = false."
    )


@pytest.mark.parametrize(
    ("message", "sent", "applied"),
    [
        pytest.param("no strict", '"strict":false', {}, id="not sent"),
        pytest.param("busy", '"strict":true', {}, id="not named"),
        pytest.param("bad content", '"content":""', {"null_content": False}, id="already tried"),
    ],
)
def test_there_is_no_workaround_that_could_not_help(message, sent, applied):
    assert DIALECTS["chat"].find_workaround(message, sent, applied) is None


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ([{"error": {"message": "too\nbusy"}}], "too busy"),
        ({"detail": [{"loc": ["a"], "message": "b"}]}, '{"loc": ["a"], "message": "b"}'),
        ({"error": {"message": "failed", "metadata": {"raw": "busy"}}}, "failed (busy)"),
    ],
)
def test_an_errors_message_is_found_wherever_it_is(body, message):
    assert error_message(body) == message


@pytest.mark.parametrize("api", DIALECTS)
def test_the_system_prompt_is_read_back_from_a_body(api):
    body = build_body(api, UserMessage("go"), system="Be brief.")

    assert DIALECTS[api].read_system_prompt(body).startswith("Be brief.")


@pytest.mark.parametrize("api", NATIVE_APIS)
def test_the_tools_are_read_back_from_a_body_with_their_names(api):
    body = build_body(api, tools=[ECHO])

    assert DIALECTS[api].read_tools(body) == [(ECHO.name.replace(".", "__"), body["tools"][0])]


@pytest.mark.parametrize("api", DIALECTS)
@pytest.mark.parametrize("odd", [None, 7, [], [7], {"role": "system"}])
def test_an_odd_body_has_no_prompt_and_no_tools(api, odd):
    body = dict.fromkeys(["messages", "instructions", "system", "thinking", "tools"], odd)

    assert DIALECTS[api].read_system_prompt(body) == ""
    assert DIALECTS[api].read_tools(body) == []
