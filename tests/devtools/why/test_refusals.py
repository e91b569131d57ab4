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
        (404, "Not Found", ("app", "wrong-address"), ""),
        (404, "The model `mock` does not exist", ("app", "not-served"), ""),
        (400, "mock does not support tools", ("server", "no-tools"), ""),
        (400, "Tool call validation failed", ("model", "rejected-call"), ""),
        (400, "Unsupported value: 'temperature'", ("app", "refused-field"), "/temperature"),
        (400, "Invalid schema for function 'b'", ("app", "refused-tool"), "/tools/1"),
        (400, "tools[1].function.parameters is odd", ("app", "refused-tool"), "/tools/1"),
        (400, "messages.0.content: too rude", ("app", "refused-message"), "/messages/0"),
        (400, "Could not process image", ("app", "refused-media"), ""),
        (400, "The stream of life says no", ("server", "refused"), ""),
    ],
)
async def test_a_refusal_is_classed_by_the_servers_words(world, status, message, verdict, where):
    body = chat("go", tools=("a", "b"), temperature=2)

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


async def test_a_broken_rule_is_no_finding_if_the_server_accepts_the_request(world):
    assert verdicts(await examine_tapped(world, (UNANSWERED, answer("ok")))) == []


@pytest.mark.parametrize(
    ("reply", "rule"),
    [(refused(401, "No key"), "key"), (refused(400, "Unknown field 'stream'"), "refused-field")],
)
async def test_a_broken_rule_is_not_blamed_if_the_server_names_another_cause(world, reply, rule):
    assert verdicts(await examine_tapped(world, (UNANSWERED, reply))) == [("app", rule)]


async def test_a_broken_rule_that_the_server_has_let_pass_is_not_blamed_later(world):
    later = UNANSWERED | {"messages": [*UNANSWERED["messages"], said("ok"), user("more")]}

    examination = await examine_tapped(
        world, (UNANSWERED, answer("ok")), (later, refused(400, "No"))
    )

    assert verdicts(examination) == [("server", "refused")]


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

    assert verdicts(examination) == [("server", "refused")]


async def test_a_reply_that_the_server_holds_is_not_dropped(world):
    api, first, reply, following, _ = drop_reasoning_item()
    held = first | {"previous_response_id": "resp_1", "input": following["input"][2:]}

    examination = await examine_tapped(
        world, (first, reply), (held, refused(400, "Bad Request")), api=api
    )

    assert verdicts(examination) == [("server", "refused")]
