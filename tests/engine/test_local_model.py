"""Turns on the embedded server."""

import pytest

from tests.engine.support import NO_TOOLS
from tests.real_servers.parcels import ask_for_parcel
from toolchat.config.local_profile import DEMO_LOCAL_MODEL, SMALL_LOCAL_MODEL
from toolchat.core import events as ev

LOCAL = {"profile": "local", "base_url": None}


@pytest.mark.real
async def test_the_small_model_finds_the_users_own_tool_among_the_shipped_ones(world):
    ended = await ask_for_parcel(world, shipped=True, model=SMALL_LOCAL_MODEL, **LOCAL)

    assert ended == ev.TurnEnded("done")
    assert [call.tool for call in world.events_of(ev.CallReady)] == ["parcels.track"]
    assert "Nairobi" in world.events_of(ev.ReplyEnded)[-1].text


@pytest.mark.real
@pytest.mark.parametrize("api", ["chat", "text", "responses"])
async def test_the_demo_model_calls_a_shipped_tool_and_answers_from_its_result(world, api):
    world.write("notes.txt", "The door code is 4711.")
    conversation = await world.conversation(shipped=True, model=DEMO_LOCAL_MODEL, api=api, **LOCAL)

    ended = await conversation.send("What does notes.txt say?")

    assert ended == ev.TurnEnded("done")
    assert world.events_of(ev.CallReady)[0].tool == "fs.read"
    assert "4711" in world.events_of(ev.ReplyEnded)[-1].text


@pytest.mark.real
async def test_a_file_that_is_no_model_fails_the_turn(world):
    file = world.write("bad.gguf", "no")
    conversation = await world.conversation(model=str(file), **LOCAL, **NO_TOOLS)

    ended = await conversation.send("hi")

    assert ended.outcome == "failed"
    assert "bad.gguf" in ended.message


async def test_a_missing_extra_fails_the_turn_and_says_how_to_install_it(world, monkeypatch):
    monkeypatch.setattr("toolchat.providers.local.process.find_spec", lambda name: None)
    conversation = await world.conversation(**LOCAL, **NO_TOOLS)

    ended = await conversation.send("hi")

    assert ended.outcome == "failed"
    assert "[local]" in ended.message
