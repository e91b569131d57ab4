"""Servers' messages, most of them as public bug reports quote them."""

import json

import httpx2
import pytest

from tests.providers.support import gemini_429
from toolchat.providers.error_replies import read_refusal

GROQ_TOO_LARGE = (
    "Request too large for model `llama-3.3-70b-versatile` in organization `org_1` service tier "
    "`on_demand` on tokens per minute (TPM): Limit 6000, Requested 14810, please reduce your "
    "message size and try again."
)
OPENAI_TOO_LARGE = (
    "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 342389. "
    "The input or output tokens must be reduced in order to run successfully."
)
OUT_OF_QUOTA = "You exceeded your current quota, please check your plan and billing details."
SPEND_LIMIT = {"error_code": "enforced_spend_limit_reached"}


def refused(status, message, **fields):
    body = message if isinstance(message, list) else {"error": {"message": message, **fields}}
    return read_refusal(httpx2.Response(status), json.dumps(body))


def explain(refusal):
    return refusal.explain(url="URL", model="m", key_advice="Give a key.")


@pytest.mark.parametrize(
    "message",
    [
        "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)",
        "prompt is too long: 213462 tokens > 200000 maximum",
        "input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000",
        "Your input exceeds the context window of this model",
        "Input tokens exceed the configured limit of 272000 tokens",
        "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
        "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
        "tokens to keep from the initial prompt is greater than the context length",
        "prompt token count of 9000 exceeds the limit of 8192",
        "Your request exceeded model token limit: 262144 (requested: 265424)",
        "prompt too long; exceeded max context length by 5 tokens",
        "Input is too long for requested model",
        "litellm.ContextWindowExceededError: the request is too big",
        "Your input does not fit in the context window of this model.",
        "Prompt length 9000 is over the context size 8192",
        "This model's maximum context length is 8192 tokens. See /docs/rate-limits.",
        "`inputs` tokens + `max_new_tokens` must be <= 8193. Given: 9000 `inputs` tokens and 100",
    ],
)
def test_an_overflow_is_known(message):
    assert refused(400, message).is_overflow


@pytest.mark.parametrize(
    "message",
    [
        "Unknown parameter: 'web_search_options.search_context_size'",
        "Invalid schema: in ('properties', 'context_size'), 'maximum' is not permitted",
        "Too many tokens, please wait before trying again.",
        "max_tokens exceeds the limit of 8192",
    ],
)
def test_a_message_that_only_sounds_like_an_overflow_is_none(message):
    assert not refused(400, message).is_overflow


def test_the_models_own_words_in_a_refusal_say_nothing_of_its_cause():
    refusal = refused(400, "Failed to call a function", failed_generation="the prompt is too long")

    assert not refusal.is_overflow


@pytest.mark.parametrize("key", ["error_msg", "errorMessage", "Message", "error_description"])
def test_a_servers_sentence_is_read_under_any_usual_name(key):
    body = json.dumps({"code": "bad_request", key: "context length exceeded"})

    assert read_refusal(httpx2.Response(400), body).is_overflow


def test_groqs_413_is_no_overflow():
    assert not refused(413, GROQ_TOO_LARGE, code="rate_limit_exceeded").is_overflow


@pytest.mark.parametrize(
    ("refusal", "remedy"),
    [
        (refused(413, GROQ_TOO_LARGE), "past the account's rate limit"),
        (refused(429, OPENAI_TOO_LARGE), "past the account's rate limit"),
        (refused(429, OUT_OF_QUOTA, code="insufficient_quota"), "add credit"),
        (refused(400, "Your credit balance is too low to access the Anthropic API."), "add credit"),
        (refused(429, "You will regain access later.", details=SPEND_LIMIT), "spending limit"),
        (refused(400, "You have reached your specified API usage limits."), "spending limit"),
        (refused(429, gemini_429("PerDay", "14s")), "The day's quota"),
        (refused(429, "Rate limit exceeded: free-models-per-day."), "The day's quota"),
        (refused(400, "API key not valid. Please pass a valid API key."), "Give a key."),
        (refused(400, "No", details=[{"reason": "API_KEY_INVALID"}]), "Give a key."),
        (refused(400, "Incorrect API key provided: xa***bc."), "Give a key."),
    ],
)
def test_a_lasting_problem_of_the_account_is_neither_retried_nor_worked_round(refusal, remedy):
    assert remedy in explain(refusal)
    assert refusal.is_account_problem
    assert not refusal.may_pass
    assert not refusal.may_name_a_field
    assert not refusal.may_blame_content


@pytest.mark.parametrize(
    "message",
    [
        "Invalid key 'examples' in the schema",
        "Invalid schema for function 'getStepsPerDay'",
        "Invalid schema for function 'set_spending_limit'",
        "Invalid schema for function 'pay': ['insufficient_funds', 1] is not of type 'string'",
    ],
)
def test_a_400_about_the_request_is_no_problem_of_the_account(message):
    assert not refused(400, message).is_account_problem


@pytest.mark.parametrize(
    ("refusal", "may_pass"),
    [
        (refused(429, gemini_429("PerMinute", "14s")), True),
        (refused(429, "Rate limit reached: Limit 6000, Used 5034, Requested 1443."), True),
        (refused(529, "Overloaded", type="overloaded_error"), True),
        (refused(500, "tools param requires --jinja flag"), False),
        (refused(500, "the request exceeds the available context size"), False),
        (refused(500, "Failed to parse tools: Missing tool function"), False),
        (refused(500, "JSON schema conversion failed:\nUnrecognized schema: true"), False),
        (refused(500, "Failed to initialize samplers: failed to parse grammar"), False),
        (refused(500, "image input is not supported - hint: provide the mmproj"), False),
        (refused(501, "Unsupported method ('POST')"), False),
    ],
)
def test_only_what_may_pass_is_worth_a_retry(refusal, may_pass):
    assert refusal.may_pass == may_pass


@pytest.mark.parametrize(
    "message",
    [
        "registry.ollama.ai/library/gemma3:4b does not support tools",
        "deepseek-reasoner does not support Function Calling",
        "Function calling is not enabled for models/gemma-3-27b-it",
        "`tool calling` is not supported with this model",
        "Unsupported parameter: 'tools' is not supported with this model.",
        "This model doesn't support tool use.",
        "The model does not support tool/function calling",
        "Model does not support tool usage",
    ],
)
def test_a_refusal_of_all_tools_is_known(message):
    assert refused(400, message).refuses_tools


@pytest.mark.parametrize(
    "message",
    [
        "deepseek-reasoner does not support tool_choice",
        "This model does not support tool choice 'required'",
        "Unknown parameter: 'tools[0].strict'.",
        "Unknown field: tools.0.custom",
        "Custom tools are not supported with this model",
        "Multiple tool calls are not supported",
        "Forced tool use is not supported for this model",
        "Failed to parse tools: Unsupported tool type: custom",
        "parallel_tool_calls is not supported",
        "This model does not support functionality of that kind",
    ],
)
def test_a_refusal_of_one_feature_is_not_one_of_all_tools(message):
    assert not refused(400, message).refuses_tools


@pytest.mark.parametrize(
    "message",
    [
        "No endpoints found that can handle the requested parameters.",
        "No endpoints found that support the provided 'tool_choice' value.",
    ],
)
def test_openrouters_404_for_an_option_has_its_own_remedy(message):
    refusal = refused(404, message)

    assert "Leave out an option" in explain(refusal)
    assert refusal.may_name_a_field
    assert not refusal.refuses_tools
    assert not refusal.is_unknown_path


@pytest.mark.parametrize(
    ("status", "message", "remedy"),
    [
        (400, "Model Not Exist", "--model"),
        (400, "The model `m` has been decommissioned and is no longer supported.", "--model"),
        (400, "Unsupported value: this model takes no temperature", "toolchat doctor"),
        (400, "`temperature` is deprecated for this model.", "toolchat doctor"),
        (400, "This model doesn't support tool use in streaming mode.", "--no-stream"),
        (500, "Cannot use tools with stream", "--no-stream"),
        (500, "Failed to parse tools: Missing tool function", "toolchat doctor"),
        (400, "Remodeling is not available", "toolchat doctor"),
        (404, "This model is only supported in v1/responses", "--api"),
        (400, "API version not supported", "?api-version="),
        (529, "Overloaded", "is overloaded"),
    ],
)
def test_a_message_leads_to_its_own_remedy(status, message, remedy):
    assert remedy in explain(refused(status, message))
