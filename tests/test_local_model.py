"""The embedded server, with a real model."""

import pytest

from toolchat import events as ev
from toolchat.config.profiles import DEMO_LOCAL_MODEL


@pytest.mark.real
@pytest.mark.parametrize("api", ["chat", "text", "responses"])
async def test_the_demo_model_calls_a_shipped_tool_and_answers_from_its_result(world, api):
    world.write("notes.txt", "The door code is 4711.")
    chat = world.chat(shipped=True, profile="local", base_url=None, model=DEMO_LOCAL_MODEL, api=api)
    ended = await chat.send("What does notes.txt say?")
    assert ended.outcome == "done", ended.message
    assert world.of(ev.CallReady)[0].tool == "fs.read" and "4711" in world.of(ev.ReplyEnded)[-1].text


@pytest.mark.real
async def test_a_file_that_is_no_model_is_named(world):
    ended = await world.chat(profile="local", base_url=None, model=str(world.write("bad.gguf", "no"))).send("hi")
    assert ended.outcome == "failed" and "bad.gguf" in ended.message


async def test_a_missing_extra_says_how_to_install_it(world, monkeypatch):
    monkeypatch.setattr("toolchat.providers.local.process.find_spec", lambda name: None)
    assert "[local]" in (await world.chat(profile="local", base_url=None).send("hi")).message
