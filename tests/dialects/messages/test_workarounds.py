"""What is changed when a server refuses a Messages request."""

import json

import pytest

from tests.dialects.helpers import COUNT, DOCUMENT, ECHO, IMAGE, build_body
from tests.dialects.messages.helpers import CALL, THOUGHT, round_of
from tests.support.server import blocks
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.history import UserMessage
from toolchat.dialects import DIALECTS

EXTRA = "Extra inputs are not permitted"
BOUND = (
    "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a "
    "different conversation. Set thinking.block_binding, with the anthropic-beta header."
)
EVERYTHING = {
    "strict": True,
    "files": True,
    "reasoning": True,
    "reasoning_effort": "high",
    "max_tokens": 128_000,
}


def find_changes(message, applied=(), **features):
    body = build_body(
        "messages",
        UserMessage("go", [IMAGE, DOCUMENT]),
        round_of(blocks(THOUGHT, CALL)),
        system="Be brief.",
        tools=[ECHO, COUNT],
        deferred=frozenset([COUNT.name]),
        controls=ToolControls(choice=ToolChoice("required"), parallel=False),
        features=EVERYTHING | features,
    )
    sent = json.dumps(body, separators=(",", ":"))
    workaround = DIALECTS["messages"].find_workaround(message, sent, applied)
    return workaround and workaround.changes


@pytest.mark.parametrize(
    ("message", "changes"),
    [
        (f"tools.0.custom.eager_input_streaming: {EXTRA}", {"live_arguments": False}),
        (f"cache_control: {EXTRA}", {"cache_marks": False}),
        ("system: Input should be a valid string", {"cache_marks": False}),
        (f"tool_choice.any.disable_parallel_tool_use: {EXTRA}", {"parallel": None}),
        ('tool_choice: type "tool" and "any" are not supported', {"forced_choice": False}),
        ("Thinking may not be enabled when tool_choice forces tool use.", {"forced_choice": False}),
        ("tools.2: Input tag 'tool_search_tool_bm25_20251119' is unknown", {"tool_search": False}),
        ("Schema is too complex for compilation.", {"strict": False}),
        ("The compiled grammar is too large", {"strict": False}),
        ("This model does not support the effort parameter.", {"reasoning_effort": ""}),
        ("adaptive thinking is not supported on this model", {"reasoning": False}),
        ("`temperature` may only be set to 1 when thinking is enabled", {"reasoning": False}),
        ("unsupported content type 'thinking'", {"resend_reasoning": False}),
        ("messages.0.content.2: Input tag 'document' is unknown", {"files": False}),
        ("image input is not supported", {"images": False}),
        (BOUND, {"drop_stale_thinking": True}),
    ],
)
def test_what_the_server_names_is_left_out(message, changes):
    assert find_changes(message) == changes


@pytest.mark.parametrize(
    ("message", "limit"),
    [
        ("max_tokens: 128000 > 4096, which is the maximum for claude-3-opus-20240229", 4096),
        ("Invalid max_tokens value, the valid range of max_tokens is [1,8192]", 8192),
        ("The maximum tokens you requested exceeds the model limit of 64,000", 64000),
        ("max_tokens is too large. This model's maximum context length is 8192 tokens", 2048),
        ("input length and `max_tokens` exceed context limit: 90000 + 128000 > 200000", 50000),
    ],
)
def test_max_tokens_comes_down_to_the_models_limit(message, limit):
    assert find_changes(message) == {"max_tokens": limit}


def test_a_model_that_always_thinks_gets_its_default_effort():
    changes = find_changes('"thinking.type.disabled" is not supported', reasoning_effort="none")

    assert changes == {"reasoning_effort": ""}


def test_a_gateway_that_cannot_drop_stale_thinking_is_sent_none():
    message = f"thinking.adaptive.block_binding: {EXTRA}"

    changes = find_changes(message, ["drop_stale_thinking"], drop_stale_thinking=True)

    assert changes == {"drop_stale_thinking": False, "resend_reasoning": False}


@pytest.mark.parametrize(
    ("message", "applied"),
    [
        (BOUND, ["drop_stale_thinking"]),
        ("messages.1.content.0: Invalid `signature` in `thinking` block", []),
        ("max_tokens: 128000 > 4096", ["max_tokens"]),
        ("prompt is too long: 210000 tokens > 100000 maximum", []),
        ("tools.0.custom.input_schema: JSON schema is invalid", []),
    ],
)
def test_there_is_no_workaround_that_could_not_help(message, applied):
    assert find_changes(message, applied) is None
