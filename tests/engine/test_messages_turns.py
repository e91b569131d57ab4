"""Whole turns through the Messages API."""

import json
from dataclasses import replace

import pytest

from tests.engine.support import notices
from tests.support.server import (
    answer,
    asking,
    blocks,
    refusal,
    text_block,
    thinking_block,
    tool_use,
)
from toolchat.core import events as ev
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.sessions.setups import find_setup_changes

THOUGHT = thinking_block("hm", "SIGNED")
CALL = tool_use("lab.echo", {"text": "a"})
DONE = blocks(text_block("ok"))
SEARCH = {"type": "server_tool_use", "id": "s", "name": "lab__send", "input": {"to": "ada"}}
BOUND = refusal(400, "Invalid signature. The block is bound to a different conversation.")


@pytest.fixture
async def conversation(world):
    return await world.conversation(api="messages")


async def read_trace(world, conversation):
    return await world.workspace.sessions.read_trace(conversation.status.info.id)


async def test_thinking_goes_back_after_a_restart(world, conversation):
    world.server.play(blocks(THOUGHT, CALL), DONE, DONE)
    await conversation.send("go")
    info = conversation.status.info
    await world.close()

    resumed = await world.conversation(api="messages")
    await resumed.open_session(info)
    await resumed.send("again")

    assert world.server.last["messages"][1]["content"] == [THOUGHT, CALL]


@pytest.mark.parametrize("api", ["chat", "responses", "text"])
async def test_a_session_moves_from_messages_to_another_api(world, conversation, api):
    world.server.play(blocks(THOUGHT, tool_use("lab.echo", {"text": "quokka"})), DONE)
    await conversation.send("go")

    await conversation.model.switch(replace(conversation.model.choice, api=api))
    await conversation.send("again")

    assert world.server.bodies[2].count("quokka") == 2
    assert "SIGNED" not in world.server.bodies[2]


async def test_a_session_moves_from_chat_to_messages(world):
    conversation = await world.conversation()
    world.server.play(asking(("lab.echo", {"text": "a"})), answer("ok"), DONE)
    await conversation.send("go")

    await conversation.model.switch(replace(conversation.model.choice, api="messages"))
    await conversation.send("again")

    assert world.server.last["messages"][1]["content"] == [CALL]


async def test_a_paused_turn_goes_on_and_the_servers_call_never_runs(world, conversation):
    world.server.play(blocks(SEARCH, stop="pause_turn"), DONE)

    ended = await conversation.send("go")

    assert ended.outcome == "done"
    assert world.server.last["messages"][-1] == {"role": "assistant", "content": [SEARCH]}
    assert world.events_of(ev.CallEnded) == []


async def test_a_server_that_always_pauses_ends_the_turn(world, conversation):
    world.server.fallback = blocks(SEARCH, stop="pause_turn")

    ended = await conversation.send("go")

    assert ended.outcome == "failed"
    assert "paused" in ended.message


async def test_another_api_is_sent_no_message_for_a_pause(world, conversation):
    world.server.play(blocks(SEARCH, stop="pause_turn"), DONE, answer("ok"))
    await conversation.send("go")

    await conversation.model.switch(replace(conversation.model.choice, api="chat"))
    await conversation.send("again")

    assert [each["content"] for each in world.server.last["messages"][-3:]] == ["go", "ok", "again"]


async def test_the_words_that_force_a_call_stay_in_later_requests(world, conversation):
    not_forced = refusal(400, 'tool_choice: type "tool" and "any" are not supported')
    world.server.play(not_forced, blocks(THOUGHT, CALL), DONE)
    await world.workspace.tools.load()
    conversation.set_next_controls(ToolControls(choice=ToolChoice.forcing("lab.echo")))

    await conversation.send("go")

    asked, answered = (json.loads(body)["messages"] for body in world.server.bodies[1:])
    assert "lab__echo" in asked[-1]["content"]
    assert answered[:-2] == asked


async def test_the_server_is_asked_to_drop_thinking_of_another_prefix(world, conversation):
    world.server.play(blocks(THOUGHT, CALL), BOUND, DONE)

    await conversation.send("go")

    binding = world.server.last["thinking"]["block_binding"]
    assert binding == {"prefix_mismatch_behavior": "drop_block"}
    assert world.server.headers[-1]["anthropic-beta"] == "thinking-binding-controls-2026-08-01"
    assert "earlier thinking" in notices(world)[-1]


async def test_thinking_that_is_still_refused_is_left_out(world, conversation):
    world.server.play(blocks(THOUGHT, CALL), BOUND, BOUND, DONE)

    await conversation.send("go")

    assert world.server.last["messages"][1]["content"] == [CALL]


async def test_the_trace_reads_the_requests(world):
    conversation = await world.conversation(api="messages", system="Be brief.")
    world.server.play(blocks(THOUGHT, CALL), DONE)
    await conversation.send("go")

    trace = await read_trace(world, conversation)

    [setup] = find_setup_changes(trace).values()
    assert "Be brief." in setup.system_prompt
    assert "lab__echo" in dict(setup.tools)
    assert not trace.changes(trace.requests[1]).breaks_cache
    assert "-H 'anthropic-version: 2023-06-01'" in trace.curl(trace.requests[0])


async def test_a_listing_says_which_tools_the_requests_limits_leave_lax(world):
    tools = [f'@tool(effect="read")\ndef job{n}():\n    "Chore."\n' for n in range(21)]
    world.plugin("big.py", "".join(tools))
    conversation = await world.conversation(api="messages", strict=True, tools=())
    world.server.play(DONE)
    await conversation.send("go")

    listings = world.workspace.tools.list_for(conversation.model.profile)

    assert [each.definition.content for each in listings] == world.server.last["tools"]
    assert "20 strict tools" in listings[-1].definition.lax_reason
