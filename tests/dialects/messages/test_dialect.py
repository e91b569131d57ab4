"""The fields and the headers of a Messages request."""

import pytest

from tests.dialects.helpers import CODE, COUNT, ECHO, build_body
from tests.dialects.messages.helpers import SEARCH, round_of
from tests.support.server import blocks
from toolchat.config.profiles import BUILT_IN, for_model
from toolchat.config.schema import Profile
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.history import UserMessage
from toolchat.dialects import DIALECTS

MESSAGES = DIALECTS["messages"]
FORCE_ECHO = ToolControls(choice=ToolChoice.forcing(ECHO.name))
REQUIRED = ToolControls(choice=ToolChoice("required"))


def build(*entries, controls=None, **features):
    controls = controls or ToolControls()
    return build_body("messages", *entries, tools=[ECHO], controls=controls, features=features)


def test_a_tool_asks_for_its_arguments_as_they_are_written():
    assert build()["tools"] == [
        {
            "name": "lab__echo",
            "description": "Repeat a text.",
            "input_schema": ECHO.parameters,
            "eager_input_streaming": True,
        }
    ]


def test_a_whole_reply_needs_no_live_arguments():
    body = build(stream=False)

    assert body["stream"] is False
    assert "eager_input_streaming" not in body["tools"][0]


def test_a_free_text_tool_is_a_function_that_tells_of_its_grammar():
    tool = MESSAGES.define_tool(CODE, Profile(custom_tools=True)).content

    assert "[A-Z]+" in tool["description"]


def test_deferred_tools_come_with_the_servers_search():
    body = build_body("messages", tools=[ECHO, COUNT], deferred=frozenset([COUNT.name]))

    assert [tool.get("defer_loading") for tool in body["tools"]] == [None, True, None]
    assert body["tools"][-1]["type"] == "tool_search_tool_bm25_20251119"


@pytest.mark.parametrize(
    ("controls", "sent"),
    [
        (ToolControls(), None),
        (ToolControls(parallel=True), None),
        (ToolControls(parallel=False), {"type": "auto", "disable_parallel_tool_use": True}),
        (ToolControls(choice=ToolChoice("none"), parallel=False), {"type": "none"}),
        (REQUIRED, {"type": "any"}),
        (FORCE_ECHO, {"type": "tool", "name": "lab__echo"}),
    ],
)
def test_controls_take_their_native_form(controls, sent):
    assert build(controls=controls).get("tool_choice") == sent


@pytest.mark.parametrize("missing", ["forced_choice", "tool_choice"])
@pytest.mark.parametrize(("controls", "what"), [(REQUIRED, "a tool"), (FORCE_ECHO, "lab__echo")])
def test_a_model_that_cannot_be_forced_is_asked_in_words(missing, controls, what):
    body = build(UserMessage("go"), controls=controls, **{missing: False})

    assert "tool_choice" not in body
    assert what in body["messages"][-1]["content"]


def test_no_words_follow_a_paused_reply():
    paused = round_of(blocks(SEARCH, stop="pause_turn"))

    body = build(UserMessage("go"), paused, controls=REQUIRED, forced_choice=False)

    assert body["messages"][-1]["role"] == "assistant"


def test_the_prompt_and_the_end_of_the_history_are_marked_for_the_cache():
    body = build_body("messages", system="Be brief.")

    assert body["cache_control"] == body["system"][0]["cache_control"] == {"type": "ephemeral"}


def test_without_cache_marks_the_prompt_is_a_string():
    body = build_body("messages", system="Be brief.", features={"cache_marks": False})

    assert "cache_control" not in body
    assert body["system"] == MESSAGES.read_system_prompt(body) == "Be brief."


@pytest.mark.parametrize(
    ("features", "thinking", "output_config"),
    [
        ({}, None, None),
        ({"reasoning": True}, {"type": "adaptive", "display": "summarized"}, None),
        ({"reasoning_effort": "high"}, None, {"effort": "high"}),
        ({"reasoning_effort": "minimal"}, None, {"effort": "low"}),
        ({"reasoning_effort": "none", "reasoning": True}, {"type": "disabled"}, None),
    ],
)
def test_thinking_and_effort(features, thinking, output_config):
    body = build(**features)

    assert body.get("thinking") == thinking
    assert body.get("output_config") == output_config


def test_the_users_max_tokens_wins():
    assert build(extra_body={"max_tokens": 7})["max_tokens"] == 7


def test_the_version_is_one_that_takes_a_temperature():
    assert MESSAGES.write_headers(Profile()) == {"anthropic-version": "2023-06-01"}


@pytest.mark.parametrize("drops", [False, True])
def test_the_headers_are_read_back_from_a_body(drops):
    headers = MESSAGES.read_headers(build(drop_stale_thinking=drops))

    assert headers == MESSAGES.write_headers(Profile(drop_stale_thinking=drops))


@pytest.mark.parametrize(
    ("model", "max_tokens", "reasoning", "forced_choice"),
    [
        ("claude-haiku-4-5-20251001", 64_000, False, True),
        ("claude-opus-4-6", 128_000, True, True),
        ("claude-fable-5", 128_000, True, True),
        ("claude-haiku-5-5", 128_000, True, True),
        ("claude-sonnet-5-6", 128_000, True, False),
        ("claude-fable-5-1", 128_000, True, False),
    ],
)
def test_the_anthropic_profile_knows_its_models(model, max_tokens, reasoning, forced_choice):
    profile = for_model(BUILT_IN["anthropic"], model)

    assert profile.max_tokens == max_tokens
    assert profile.reasoning == reasoning
    assert profile.forced_choice == forced_choice
