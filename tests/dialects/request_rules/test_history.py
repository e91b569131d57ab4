"""Faults in the calls and the messages of a history."""

import pytest

from tests.dialects.request_rules.helpers import (
    ANSWER,
    APIS,
    USER,
    calls,
    check,
    history,
    result,
    rules,
    tool,
)

GEMINI = "https://generativelanguage.googleapis.com/v1beta/openai"
SIGNED = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAA"}
THINKING = {"type": "thinking", "thinking": "", "signature": "c2ln"}
BUDGET = {"type": "enabled", "budget_tokens": 1024}


def one_round(api, **fields):
    return [USER, *calls(api, "a", **fields), result(api, "a")]


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ('{"id": "A', "cut short"),
        ('{"n": NaN}', "not JSON"),
        ("{}{}", "not JSON"),
        ("", "empty"),
        ("[1]", "not a JSON object"),
        ('"{\\"id\\": 1}"', "twice"),
        pytest.param("[" * 100_000, "too deeply", id="deep"),
        ({"id": "A1"}, '`arguments` is {"id"'),
        (None, "missing"),
    ],
)
def test_arguments_must_be_the_text_of_an_object(api, arguments, words):
    (fault,) = check(api, one_round(api, arguments=arguments))

    assert fault.pointer.endswith("/arguments")
    assert words in fault.problem


def test_arguments_that_only_python_would_refuse_are_sound():
    assert rules("chat", one_round("chat", arguments='{"n": 1, "n": ' + "9" * 5000 + "}")) == []


def test_openai_refuses_a_call_whose_item_has_the_calls_own_id():
    entries = one_round("responses", id="call_1")

    assert rules("responses", entries, model="gpt-4.1") == ["illegal-id"]
    assert rules("responses", entries) == []


def test_openai_refuses_input_text_from_the_assistant():
    reply = {"role": "assistant", "content": [{"type": "input_text", "text": "Hi"}]}

    (fault,) = check("responses", [USER, reply, USER], model="gpt-5")

    assert (fault.rule, fault.pointer) == ("wrong-form", "/input/1/content/0/type")


def test_the_input_of_a_tool_use_must_be_an_object():
    assert rules("messages", one_round("messages", input="{}")) == ["malformed"]


@pytest.mark.parametrize("api", APIS)
def test_an_illegal_name_in_a_tool_and_its_calls_is_one_finding_at_the_tool(api):
    ids = list("abcdefghij")
    entries = [USER, *calls(api, *ids, name="crm.find"), *(result(api, each) for each in ids)]

    (fault,) = check(api, entries, tools=[tool(api, "crm.find")])

    assert fault.rule == "illegal-name"
    assert fault.pointer.startswith("/tools/0")


@pytest.mark.parametrize("api", APIS)
def test_an_illegal_name_that_the_model_invented_is_found(api):
    assert rules(api, one_round(api, name="find<|channel|>")) == ["illegal-name"]


@pytest.mark.parametrize(
    ("api", "model", "call_id", "expected"),
    [
        ("chat", "m", "functions.find:0", []),
        ("chat", "gpt-4.1", "x" * 41, ["illegal-id"]),
        ("chat", "mistral-large-latest", "call_1", ["illegal-id"]),
        ("chat", "mistral-large-latest", "Ab3dEf6hI", []),
        ("responses", "m", "x" * 65, ["illegal-id"]),
        ("messages", "m", "functions.find:0", ["illegal-id"]),
    ],
)
def test_an_id_must_suit_the_api_and_the_provider(api, model, call_id, expected):
    assert rules(api, history(api, f"user [{call_id}] {call_id}"), model=model) == expected


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("content", [{"status": "shipped"}, 7, [{"id": 1}], ["a"]])
def test_a_result_that_was_never_made_text_is_malformed(api, content):
    assert rules(api, [USER, *calls(api, "a"), result(api, "a", content)]) == ["malformed"]


@pytest.mark.parametrize("api", APIS)
def test_a_result_may_be_an_empty_string(api):
    assert rules(api, [USER, *calls(api, "a"), result(api, "a", "")]) == []


@pytest.mark.parametrize("api", APIS)
def test_a_request_needs_a_history(api):
    assert rules(api, []) == ["empty-list"]


@pytest.mark.parametrize(
    ("api", "message", "rule"),
    [
        ("chat", {"role": "assistant", "content": None}, "empty-content"),
        ("chat", {"role": "assistant", "content": ""}, "empty-content"),
        ("chat", {"role": "assistant", "content": None, "tool_calls": []}, "empty-list"),
        ("chat", {"role": "model", "parts": []}, "malformed"),
        ("chat", {"role": "user", "content": [{"type": "input_text", "text": "a"}]}, "wrong-form"),
        ("chat", "Hello", "malformed"),
        ("responses", {"role": "user", "content": [{"type": "text", "text": "a"}]}, "wrong-form"),
        ("responses", {"role": "assistant", "content": None}, "malformed"),
        ("messages", {"role": "assistant", "content": []}, "empty-content"),
        ("messages", {"role": "user", "content": [{"type": "text", "text": " "}]}, "empty-content"),
        ("messages", {"role": "developer", "content": "Be brief."}, "malformed"),
    ],
)
def test_a_faulty_message_is_pointed_at(api, message, rule):
    (fault,) = check(api, [USER, message, USER])

    assert (fault.rule, fault.pointer.split("/")[2]) == (rule, "1")


def test_messages_takes_a_system_message_anywhere_but_first():
    system = {"role": "system", "content": "Be brief."}

    assert rules("messages", [system, USER]) == ["wrong-form"]
    assert rules("messages", [USER, system]) == []


def test_an_error_needs_words_on_messages():
    entries = [USER, *calls("messages", "a"), result("messages", "a", "", is_error=True)]

    assert rules("messages", entries) == ["empty-content"]


def test_messages_needs_a_limit_of_tokens():
    assert rules("messages", max_tokens=None) == ["malformed"]


def test_anthropic_refuses_the_fields_of_chat_completions():
    assert rules("messages", model="claude-opus-5", parallel_tool_calls=False) == ["wrong-form"]


def test_a_fifth_cache_mark_is_pointed_at():
    block = {"type": "text", "text": "a", "cache_control": {"type": "ephemeral"}}

    (fault,) = check("messages", [{"role": "user", "content": [block] * 4}], system=[block])

    assert fault.pointer == "/messages/0/content/3/cache_control"


@pytest.mark.parametrize("api", APIS)
def test_half_a_surrogate_pair_is_pointed_at(api):
    (fault,) = check(api, [{"role": "user", "content": "whole 😀, cut \ud83d"}])

    assert fault.rule == "lone-surrogate"
    assert fault.pointer.endswith("/0/content")


def test_an_infinite_number_is_not_json():
    assert rules("chat", temperature=float("inf")) == ["not-json"]


def test_only_mistral_refuses_a_user_after_a_result():
    entries = history("chat", "user [abcdefghi] abcdefghi user")

    assert rules("chat", entries, "https://api.mistral.ai/v1") == ["message-order"]
    assert rules("chat", entries) == []


def test_openai_refuses_a_picture_in_a_result():
    picture = [{"type": "image_url", "image_url": {"url": "data:,"}}]
    entries = [USER, *calls("chat", "a"), result("chat", "a", picture)]

    assert rules("chat", entries, model="gpt-4.1") == ["media-in-result"]


@pytest.mark.parametrize(
    ("url", "model", "expected"),
    [
        (GEMINI, "gemini-3-pro", ["dropped-signature"]),
        (GEMINI, "models/gemini-flash-latest", ["dropped-signature"]),
        ("http://127.0.0.1:9/v1", "gemini-3.5-flash", ["dropped-signature"]),
        (GEMINI, "gemini-2.5-pro", []),
        ("https://openrouter.ai/api/v1", "gemini-3-pro", []),
    ],
)
def test_gemini_3_needs_its_signature_back(url, model, expected):
    assert rules("chat", history("chat", "user [a] a [b] b"), url, model=model) == expected


def test_only_the_first_call_of_a_reply_in_the_current_turn_needs_a_signature():
    (reply,) = calls("chat", "b", "c")
    reply["tool_calls"][0] |= SIGNED
    entries = [*history("chat", "user [a] a answer user"), reply, *history("chat", "b c")]

    assert rules("chat", entries, GEMINI, model="gemini-3-pro") == []


@pytest.mark.parametrize(
    ("fields", "reasoning", "expected"),
    [
        ({"model": "deepseek-reasoner"}, None, ["dropped-reasoning"]),
        ({"model": "deepseek-reasoner"}, "", []),
        ({"model": "deepseek-chat"}, None, []),
        ({"model": "deepseek-chat", "thinking": {"type": "enabled"}}, None, ["dropped-reasoning"]),
        ({"model": "deepseek-flash", "thinking": {"type": "disabled"}}, None, []),
        ({"model": "deepseek-v4-flash:cloud"}, None, []),
        ({"model": "kimi-k2.5"}, "", ["dropped-reasoning"]),
        ({"model": "kimi-k2.5"}, " ", []),
    ],
)
def test_a_model_that_thinks_needs_its_reasoning_content_back(fields, reasoning, expected):
    entries = one_round("chat")
    entries[1]["reasoning_content"] = reasoning

    assert rules("chat", entries, **fields) == expected


@pytest.mark.parametrize(
    ("model", "thinking", "blocks", "expected"),
    [
        ("claude-opus-4-5", BUDGET, [THINKING], []),
        ("claude-opus-4-5", BUDGET, [], ["dropped-reasoning"]),
        ("claude-opus-4-5", BUDGET, [THINKING | {"signature": ""}], ["dropped-signature"]),
        ("claude-opus-5", {"type": "adaptive"}, [], []),
        ("qwen3", BUDGET, [THINKING | {"signature": ""}], []),
    ],
)
def test_anthropic_needs_its_thinking_back(model, thinking, blocks, expected):
    entries = history("messages", "user [old] old answer user [a] a [b] b")
    entries[5]["content"][:0] = blocks

    assert rules("messages", entries, model=model, thinking=thinking) == expected


@pytest.mark.parametrize(
    ("items", "fields", "expected"),
    [
        ([REASONING, ANSWER], {"store": False}, []),
        ([REASONING], {}, ["stray-reasoning"]),
        ([REASONING, USER], {}, ["stray-reasoning"]),
        ([REASONING | {"encrypted_content": None}, ANSWER], {}, []),
        (
            [REASONING | {"encrypted_content": None}, ANSWER],
            {"store": False},
            ["dropped-reasoning"],
        ),
        ([{"type": "reasoning", "id": "rs_1"}, ANSWER], {}, ["malformed"]),
        (one_round("responses", id="fc_1"), {}, ["dropped-reasoning"]),
        (one_round("responses", id="fc_1"), {"reasoning": {"effort": "none"}}, []),
        (one_round("responses"), {}, []),
    ],
)
def test_openai_needs_its_reasoning_items_back_whole(items, fields, expected):
    assert rules("responses", [USER, *items], model="gpt-5", **fields) == expected


@pytest.mark.parametrize(
    ("namespace", "fields", "expected"),
    [("crm", {}, ["dropped-namespace"]), ("crm", {"namespace": "crm"}, []), ("functions", {}, [])],
)
def test_a_call_keeps_the_namespace_of_a_tool_that_an_item_added(namespace, fields, expected):
    group = {
        "type": "namespace",
        "name": namespace,
        "description": "",
        "tools": [tool("responses")],
    }
    added = {"type": "additional_tools", "role": "developer", "tools": [group]}

    assert rules("responses", [added, *one_round("responses", **fields)]) == expected


def test_openai_refuses_an_error_flag_on_a_result():
    entries = [USER, *calls("responses", "a"), result("responses", "a", is_error=True)]

    assert rules("responses", entries, model="gpt-4.1") == ["wrong-form"]
