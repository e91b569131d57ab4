"""Whom `why` blames for a request that the server refused."""

import json

import pytest

from tests.devtools.why.examining import examine_own, examine_tapped, refused, verdicts
from tests.support.environment import KEY
from tests.support.replies import REASONING, function_call, response
from tests.support.server import (
    answer,
    asking,
    blocks,
    delta,
    fragment,
    refusal,
    thinking_block,
    tool_use,
)
from tests.tap.fake_flows import called, chat, result, said, user

ORDER = ("get_order", {"id": "A1"})
UNANSWERED = chat("go", called(ORDER), "well?")


@pytest.mark.parametrize(
    ("status", "message", "verdict", "where"),
    [
        (401, "Incorrect API key provided", ("app", "key"), ""),
        (429, "Rate limit reached", ("server", "quota"), ""),
        (400, "maximum context length is 8192 tokens", ("app", "overflow"), ""),
        (503, "Service Unavailable", ("server", "outage"), ""),
        (500, "Internal error", ("server", "outage"), ""),
        (999, "Request blocked", ("server", "outage"), ""),
        (404, "Not Found", ("app", "wrong-address"), ""),
        (404, "The model `mock` does not exist", ("app", "not-served"), ""),
        (400, "mock does not support tools", ("server", "no-tools"), ""),
        (400, "Tool call validation failed", ("model", "rejected-call"), ""),
        (400, "Unsupported value: 'temperature'", ("app", "refused-field"), "/temperature"),
        (400, "Invalid schema for function 'b'", ("app", "refused-tool"), "/tools/1"),
        (400, "tools[1].function.parameters is odd", ("app", "refused-tool"), "/tools/1"),
        (400, "messages.0.content: too rude", ("app", "refused-message"), "/messages/0"),
        (400, "Could not process image", ("app", "refused-media"), ""),
        (500, "error parsing tool call: raw='{'", ("model", "rejected-call"), ""),
        (400, "Azure's content management policy", ("server", "content-filter"), ""),
        (400, "stream clashes with temperature", ("app", "refused-field"), "/stream"),
        (400, "Unexpected role 'user' after role 'tool'", ("app", "refused"), ""),
        (400, "The stream of life says no", ("app", "refused"), ""),
    ],
)
async def test_a_refusal_is_classed_by_the_servers_words(world, status, message, verdict, where):
    body = chat("go", tools=("a", "b"), temperature=2, user="ada")

    examination = await examine_tapped(world, (body, refused(status, message)))

    [finding] = examination.findings
    assert verdicts(examination) == [verdict]
    assert finding.where == where
    assert message in finding.diagnosis.problem


async def test_a_rule_explains_a_refusal_that_names_nothing(world):
    [finding] = (await examine_tapped(world, (UNANSWERED, refused(400, "No")))).findings

    assert finding.diagnosis.culprit == "app"
    assert finding.where.startswith("/messages/1")
    assert "c0" in "\n".join(finding.excerpt.lines)
    assert finding.diagnosis.problem.endswith("no result. The server answered 400: No.")


async def test_a_broken_rule_is_no_finding_if_the_server_accepts_the_request(world):
    assert verdicts(await examine_tapped(world, (UNANSWERED, answer("ok")))) == []


@pytest.mark.parametrize(
    ("reply", "rule"),
    [
        (refused(401, "No key"), "key"),
        (refused(400, "Unknown field 'stream'"), "refused-field"),
        (refused(400, "Invalid schema for function 'get_order'"), "refused-tool"),
        (refused(400, "Could not process image"), "refused-media"),
        (refused(400, "The model `mock` does not exist"), "not-served"),
        (refused(400, "Failed to initialize samplers: failed to parse grammar"), "refused"),
    ],
)
async def test_a_broken_rule_is_not_blamed_if_the_server_names_another_cause(world, reply, rule):
    assert verdicts(await examine_tapped(world, (UNANSWERED, reply))) == [("app", rule)]


async def test_a_broken_rule_that_the_server_has_let_pass_is_not_blamed_later(world):
    later = UNANSWERED | {"messages": [*UNANSWERED["messages"], said("ok"), user("more")]}

    examination = await examine_tapped(
        world, (UNANSWERED, answer("ok")), (later, refused(400, "No"))
    )

    assert verdicts(examination) == [("app", "refused")]


async def test_a_kind_of_fault_that_the_server_has_let_pass_is_not_blamed_under_another_id(world):
    first = chat("go", result("?", "a"), "well?")
    later = chat("go", said("ok"), "more", result("?", "b"), "well?")

    examination = await examine_tapped(world, (first, answer("ok")), (later, refused(400, "No")))

    assert verdicts(examination) == [("app", "refused")]


async def test_a_broken_rule_is_not_blamed_for_an_outage_that_a_retry_got_past(world):
    down = (UNANSWERED, refused(500, "Internal error"))

    examination = await examine_tapped(world, down, down, (UNANSWERED, answer("ok")))

    assert verdicts(examination) == [("server", "outage")]


async def test_lost_reasoning_is_not_taken_for_a_refusal_of_the_thinking_field(world):
    body = chat("go", called(ORDER), result("?"), model="kimi-k2.5", thinking={"type": "enabled"})
    reply = refused(400, "thinking is enabled but reasoning_content is missing")

    [finding] = (await examine_tapped(world, (body, reply))).findings

    assert (finding.diagnosis.rule, finding.where) == ("dropped-reasoning", "/messages/1")


@pytest.mark.parametrize(
    ("status", "message", "rule", "where"),
    [
        (400, "No tool output found for function call c1.", "missing-result", ""),
        (
            400,
            "No tool call found for function call output with call_id c0.",
            "result-without-call",
            "/input/0",
        ),
        (400, "Previous response with id 'resp_1' not found.", "not-stored", ""),
        (404, "Item with id 'fc_1' not found. Set `store` to true.", "not-stored", ""),
    ],
)
async def test_a_fault_in_a_history_that_the_server_holds_is_the_apps(
    world, status, message, rule, where
):
    output = {"type": "function_call_output", "call_id": "c0", "output": "shipped"}
    body = {"model": "mock", "store": False, "previous_response_id": "resp_1", "input": [output]}

    examination = await examine_tapped(world, (body, refused(status, message)), api="responses")

    assert verdicts(examination) == [("app", rule)]
    assert examination.findings[0].where == where


async def test_ten_retries_of_a_broken_request_are_one_finding(world):
    [finding] = (await examine_tapped(world, *[(UNANSWERED, refused(400, "No"))] * 10)).findings

    assert finding.requests == list(range(1, 11))
    assert finding.place.endswith("10 times in all")


async def test_rate_limits_with_different_waits_are_one_finding_that_is_past(world):
    waits = [(chat("go"), refused(429, f"Try again in {wait}s")) for wait in (1.5, 20)]

    [finding] = (await examine_tapped(world, *waits, (chat("go"), answer("ok")))).findings

    assert (finding.requests, finding.is_past) == ([1, 2], True)


async def test_an_error_event_before_the_model_began_is_a_refusal(world):
    error = {"error": {"code": 429, "message": "Slow down"}}

    assert verdicts(await examine_tapped(world, (chat("go"), [error]))) == [("server", "quota")]


async def test_a_field_that_the_chat_then_left_out_has_no_place_in_the_last_request(world):
    conversation = await world.conversation(tools=())
    world.server.play(refusal(400, "Unknown field: stream_options"), answer("ok"))
    await conversation.send("go")

    [finding] = (await examine_own(world, conversation)).findings

    assert (finding.diagnosis.pointer, finding.where) == ("/stream_options", "")


async def test_a_key_that_the_server_repeats_is_masked(world):
    conversation = await world.conversation(tools=())
    world.server.play(refusal(401, f"Incorrect API key: {KEY}"))
    await conversation.send("go")

    [finding] = (await examine_own(world, conversation)).findings

    assert "[masked key]" in finding.excerpt.lines[0]
    assert KEY not in repr(finding)


async def test_a_reply_that_the_program_left_out_is_one_finding(world):
    other = ("get_order", {"id": "B2"})
    following = chat("go", result("shipped"), result("lost", "c1"))

    examination = await examine_tapped(
        world, (chat("go"), asking(ORDER, other)), (following, refused(400, "No"))
    )

    assert verdicts(examination) == [("app", "dropped-call")]
    assert examination.findings[0].where == "/messages/1"


def drop_signature():
    signature = {"google": {"thought_signature": "sealed"}}
    call = fragment(0, json.dumps(ORDER[1]), ORDER[0], id="c0", extra_content=signature)
    following = chat("go", called(ORDER), result("shipped"))
    return "chat", chat("go"), [call, delta("tool_calls")], following, "/messages/1"


def drop_thinking():
    first = {
        "model": "mock",
        "max_tokens": 2000,
        "stream": True,
        "thinking": {"type": "enabled", "budget_tokens": 1024},
        "tools": [{"name": "get_order", "input_schema": {"type": "object"}}],
        "messages": [user("go")],
    }
    kept = {"role": "assistant", "content": [tool_use(*ORDER)]}
    results = user([{"type": "tool_result", "tool_use_id": "c0", "content": "shipped"}])
    reply = blocks(thinking_block("Hm.", "sealed"), tool_use(*ORDER))
    return (
        "messages",
        first,
        reply,
        first | {"messages": [user("go"), kept, results]},
        "/messages/1",
    )


def drop_reasoning_item():
    tool = {"type": "function", "name": "get_order", "parameters": {"type": "object"}}
    first = {"model": "mock", "tools": [tool], "input": [user("go")]}
    output = {"type": "function_call_output", "call_id": "c0", "output": "shipped"}
    following = first | {"input": [user("go"), function_call(*ORDER), output]}
    return "responses", first, response(REASONING, function_call(*ORDER)), following, "/input/1"


@pytest.mark.parametrize("drop", [drop_signature, drop_thinking, drop_reasoning_item])
async def test_reasoning_that_the_program_dropped_explains_the_next_refusal(world, drop):
    api, first, reply, following, where = drop()

    examination = await examine_tapped(
        world, (first, reply), (following, refused(400, "Bad Request")), api=api
    )

    assert verdicts(examination) == [("app", "dropped-reasoning")]
    assert examination.findings[0].where.startswith(where)


async def test_dropped_reasoning_is_not_blamed_for_a_refusal_in_other_words(world):
    _, first, reply, following, _ = drop_signature()

    examination = await examine_tapped(
        world, (first, reply), (following, refused(400, "Your prompt was flagged"))
    )

    assert verdicts(examination) == [("app", "refused")]


async def test_a_call_that_goes_back_as_a_reference_is_not_dropped(world):
    api, first, reply, following, _ = drop_reasoning_item()
    references = [{"type": "item_reference", "id": each} for each in (REASONING["id"], "fc_1")]
    following["input"][1:2] = references

    examination = await examine_tapped(
        world, (first, reply), (following, refused(400, "Bad Request")), api=api
    )

    assert verdicts(examination) == [("app", "refused")]


async def test_a_reply_that_the_server_holds_is_not_dropped(world):
    api, first, reply, following, _ = drop_reasoning_item()
    held = first | {"previous_response_id": "resp_1", "input": following["input"][2:]}

    examination = await examine_tapped(
        world, (first, reply), (held, refused(400, "Bad Request")), api=api
    )

    assert verdicts(examination) == [("app", "refused")]
