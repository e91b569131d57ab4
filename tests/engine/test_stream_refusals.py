"""A gateway answers 200 at once, and passes its provider's refusal on as an event."""

import pytest

from tests.engine.support import notices
from tests.support.server import (
    answer,
    blocks,
    delta,
    fragment,
    items,
    message_item,
    text_block,
    thinking_block,
)

NAMED = "Invalid schema for function 'lab__count'"
ANSWERS = {
    "chat": answer("ok"),
    "responses": items(message_item("ok")),
    "messages": blocks(text_block("ok")),
}


def error_event(message, **fields):
    return {"type": "error", "error": {"message": message, **fields}}


def refuse_body_with(world, text, message, api="chat"):
    def respond(request):
        if text in world.server.bodies[-1]:
            return [error_event(message)]
        return ANSWERS[api]

    world.server.fallback = respond


@pytest.mark.parametrize("api", ANSWERS)
@pytest.mark.parametrize("message", [NAMED, "Unrecognized schema"], ids=["named", "unnamed"])
async def test_a_refused_tool_is_left_out(world, api, message):
    refuse_body_with(world, "lab__count", message, api)

    ended = await (await world.conversation(api=api)).send("go")

    assert ended.outcome == "done"
    assert any("Going on without lab.count," in text for text in notices(world))


async def test_a_refused_signature_is_left_out(world):
    world.server.play(blocks(thinking_block("hm", "STALE"), text_block("first")))
    refuse_body_with(world, "STALE", "Invalid `signature` in `thinking` block", "messages")
    conversation = await world.conversation(api="messages")
    await conversation.send("go")

    ended = await conversation.send("more")

    assert ended.outcome == "done"


async def test_a_refusal_that_keeps_coming_fails_the_turn(world):
    world.server.fallback = [error_event(NAMED)]

    ended = await (await world.conversation()).send("go")

    assert NAMED in ended.message
    assert len(world.server.bodies) <= 5


async def test_a_refused_tool_that_the_turn_must_call_fails_it_with_no_status(world):
    refuse_body_with(world, "lab__count", NAMED)

    ended = await (await world.conversation(tool_choice="lab.count")).send("go")

    assert ended.message.startswith(f"The server reported an error: {NAMED}. It refuses lab.count")


@pytest.mark.parametrize(
    "start",
    [delta(content="Well"), delta(reasoning="hm"), fragment(0, "{}", "lab__count", id="c")],
    ids=["text", "reasoning", "call"],
)
async def test_an_error_after_the_reply_has_begun_is_no_refusal(world, start):
    world.server.play([start, error_event(NAMED)])

    ended = await (await world.conversation()).send("go")

    assert ended.outcome == "failed"
    assert len(world.server.bodies) == 1


@pytest.mark.parametrize(
    "fields", [{"code": 429}, {"code": "503"}, {"status": 401}, {"type": "overloaded_error"}]
)
async def test_an_error_of_another_kind_costs_no_tool(world, fields):
    world.server.play([error_event(NAMED, **fields)])

    await (await world.conversation()).send("go")

    assert len(world.server.bodies) == 1
