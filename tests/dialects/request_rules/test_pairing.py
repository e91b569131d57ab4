"""Calls and results that do not pair, on every API."""

import pytest

from tests.dialects.request_rules.helpers import (
    APIS,
    USER,
    calls,
    check,
    follow,
    history,
    request,
    result,
    rules,
)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("user [a,b] b a answer user", []),
        ("user [a] a [b] b", []),
        ("user [a,b] a answer user", ["missing-result"]),
        ("user [a,b,c,d,e] user", ["missing-result"]),
        ("user [a]", ["missing-result"]),
        ("user [a] user [b] user", ["missing-result", "missing-result"]),
        ("user a b", ["result-without-call"]),
        ("user [a] a z", ["result-without-call"]),
        ("user [a,b] a z", ["wrong-result-id"]),
        ("user [a,b,c] a a a", ["wrong-result-id"]),
        ("user [a] a a", ["repeated-result"]),
        ("user [a] a answer user a", ["repeated-result"]),
        ("user a [a] user", ["misplaced-result"]),
        ("user [a,a] a a", ["repeated-call"]),
        ("user [a,a] a", ["repeated-call"]),
        ("user [a,b] a [a,b] b", ["repeated-call"]),
        ("user [a] [a] a", ["repeated-call"]),
        ("user [,]", ["illegal-id"]),
        ("user [] z", ["illegal-id"]),
        ("user [a] user answer user z", ["result-without-call", "missing-result"]),
    ],
)
def test_each_fault_is_one_finding(api, script, expected):
    assert rules(api, history(api, script)) == expected


@pytest.mark.parametrize(
    ("api", "expected"),
    [("chat", ["misplaced-result"]), ("messages", ["misplaced-result"]), ("responses", [])],
)
def test_only_responses_takes_a_message_before_the_results(api, expected):
    assert rules(api, history(api, "user [a,b] user a b")) == expected


@pytest.mark.parametrize(
    ("api", "expected"), [("chat", []), ("responses", []), ("messages", ["repeated-call"])]
)
def test_only_messages_refuses_an_id_that_an_earlier_reply_had(api, expected):
    assert rules(api, history(api, "user [a] a [a] a")) == expected


@pytest.mark.parametrize(
    ("api", "pointer"),
    [
        ("chat", "/messages/1/tool_calls/1"),
        ("text", "/messages/1/tool_calls/1"),
        ("responses", "/input/2"),
        ("messages", "/messages/1/content/1"),
    ],
)
def test_a_missing_result_points_at_its_call(api, pointer):
    (fault,) = check(api, history("chat" if api == "text" else api, "user [a,b] a"))

    assert (fault.culprit, fault.pointer) == ("app", pointer)


@pytest.mark.parametrize("api", APIS)
def test_a_mistyped_id_points_at_the_result_and_names_the_right_id(api):
    entries = history(api, "user [call_1] call1")

    (fault,) = check(api, entries)

    assert "call1" in follow(request(api, entries), fault.pointer).values()
    assert '"call_1"' in fault.fix


@pytest.mark.parametrize("api", APIS)
def test_results_that_all_lack_an_id_are_one_finding(api):
    entries = [USER, *calls(api, "a", "b"), result(api, None), result(api, None)]

    assert rules(api, entries) == ["wrong-result-id"]


def test_a_result_that_names_the_item_is_told_apart():
    entries = [USER, *calls("responses", "call_1", id="fc_1"), result("responses", "fc_1")]

    (fault,) = check("responses", entries)

    assert "the item's `id`" in fault.problem


@pytest.mark.parametrize(
    ("api", "other"), [(api, other) for api in APIS for other in APIS if api != other]
)
@pytest.mark.parametrize("are_calls_foreign", [False, True])
def test_another_apis_form_is_one_finding(api, other, are_calls_foreign):
    asked = calls(other if are_calls_foreign else api, "a", "b")

    assert rules(api, [USER, *asked, result(other, "a"), result(other, "b")]) == ["wrong-form"]


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        ("responses", {"previous_response_id": "resp_1"}),
        ("responses", {"conversation": {"id": "conv_1"}}),
        ("messages", {"thread": {"type": "continue", "previous_message_id": "msg_1"}}),
    ],
)
@pytest.mark.parametrize(
    ("script", "expected"),
    [("a b", []), ("a a", ["repeated-result"]), ("a [b] z", ["wrong-result-id"])],
)
def test_a_result_may_answer_a_call_that_the_server_holds(api, fields, script, expected):
    assert rules(api, history(api, script), **fields) == expected


@pytest.mark.parametrize(
    "items",
    [
        [{"type": "item_reference", "id": "fc_1"}, result("responses", "a")],
        calls("responses", "a", **{"async": True}),
        [{"type": "function_call_output", "name": "notify", "output": "done"}],
        [{"type": "local_shell_call", "call_id": "a", "action": {}}, result("responses", "a")],
        [
            {"type": "shell_call", "call_id": "a", "environment": {"type": "container_reference"}},
            {"type": "shell_call_output", "call_id": "a", "output": []},
        ],
        [{"type": "tool_search_call", "execution": "server", "call_id": None, "arguments": {}}],
    ],
    ids=["reference", "async", "named output", "local shell", "hosted shell", "hosted search"],
)
def test_the_rarer_items_of_responses_are_sound(items):
    assert rules("responses", [USER, *items]) == []


def test_a_call_to_a_tool_that_responses_defines_needs_its_result():
    call = {"type": "apply_patch_call", "call_id": "a", "operation": {}}

    assert rules("responses", [USER, call, USER]) == ["missing-result"]


def test_a_custom_call_needs_a_custom_result():
    call = {"type": "custom_tool_call", "call_id": "a", "name": "run", "input": "ls"}

    assert rules("responses", [USER, call, result("responses", "a")]) == ["wrong-form"]


def test_a_result_block_in_the_assistants_message_is_one_finding():
    misplaced = result("messages", "a") | {"role": "assistant"}

    assert rules("messages", [USER, *calls("messages", "a"), misplaced]) == ["wrong-form"]


@pytest.mark.parametrize("api", APIS)
def test_an_entry_that_was_sent_as_its_repr_is_one_finding(api):
    assert rules(api, [USER, "Message(content=None)", result(api, "a")]) == ["malformed"]


@pytest.mark.parametrize("fields", [{}, {"tool_calls": []}])
def test_a_reply_that_lost_its_calls_is_one_finding(fields):
    reply = {"role": "assistant", "content": None, **fields}

    assert rules("chat", [USER, reply, result("chat", "a")]) == ["result-without-call"]


@pytest.mark.parametrize(("item_id", "count"), [("fc_" + "0a" * 24, 1), ("fc_1", 0)])
def test_an_item_that_openai_issued_may_be_sent_only_once(item_id, count):
    one_round = [*calls("responses", "a", id=item_id), result("responses", "a")]

    assert rules("responses", [USER, *one_round * 3]) == ["repeated-call"] * count
