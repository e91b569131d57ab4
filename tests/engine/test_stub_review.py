"""Stubs and answers by hand, with real plugins and servers behind them."""

import json

import pytest

from tests.support.desk import configure_desk, save_desk
from tests.support.server import answer, asking
from tests.support.world import approve
from toolchat.core import events as ev
from toolchat.core.approval import Answer, Approve, MadeUpResult
from toolchat.core.errors import ConfigError


def save_stub(world, tool, more=""):
    return world.write("stubs.toml", f'[[stub]]\ntool = "{tool}"\nresult = "made up"\n{more}')


def save_request(world, tool):
    body = {
        "messages": [{"role": "system", "content": "Be brief."}],
        "tools": [{"type": "function", "function": {"name": tool}}],
        "stream": True,
    }
    return world.write("request.json", json.dumps(body))


async def test_a_stub_for_an_unknown_tool_is_refused_before_anything_is_sent(world):
    conversation = await world.conversation(stubs=save_stub(world, "send"))

    with pytest.raises(ConfigError, match=r"line 2: .* no tool is named 'send'; write lab\.send"):
        await conversation.send("go")

    assert world.server.bodies == []


async def test_a_typed_call_does_not_run_past_a_misspelt_stub(world):
    conversation = await world.conversation(approve, stubs=save_stub(world, "lab.sned"))

    with pytest.raises(ConfigError, match=r"no tool is named 'lab\.sned'"):
        await conversation.call("lab.send", '{"to": "ada"}')

    assert world.runs == []


async def test_a_tool_of_a_plugin_that_did_not_load_is_not_unknown(world):
    world.plugin("crm.py", "raise RuntimeError")
    conversation = await world.conversation(stubs=save_stub(world, "crm__find"), tools=())

    await world.turn(conversation, ("nothing", {}))

    assert world.events_of(ev.TurnEnded)[0].outcome == "done"


async def test_a_stub_that_no_call_would_match_is_warned_of(world):
    stubs = save_stub(world, "lab.send", 'arguments = { too = "ada" }')

    await world.turn(await world.conversation(stubs=stubs), ("lab__count", {}))

    [notice] = world.events_of(ev.Notice)
    assert "line 4: stub.0.arguments.too: lab.send has no such parameter" in notice.text


async def test_a_kept_stub_spells_out_defaults_and_comes_back_with_its_session(world):
    async def keep(request):
        return Answer(MadeUpResult("by hand"), "arguments")

    first = await world.conversation(keep, ask="all")
    await world.turn(first, ("lab__echo", {"text": "a"}))
    info = first.status.info
    await world.close()
    second = await world.conversation(approve)
    await world.workspace.resume(second, info, at_launch=True)

    calls = [("lab__echo", {"text": "a"}), ("lab__echo", {"text": "a", "times": 2})]
    assert await world.turn(second, *calls) == ["by hand", "aa"]


async def test_an_mcp_tool_can_run_for_a_tool_of_the_users_own_request(world):
    async def run_real(request):
        return Approve(await request.real_tool.prepare())

    save_desk(world)
    configure_desk(world)
    conversation = await world.conversation(run_real, tools=(), request=save_request(world, "ping"))
    await world.workspace.open_request(conversation)

    await world.turn(conversation, ("ping", {}))

    assert world.events_of(ev.CallReady)[-1].tool == "desk.ping"
    assert world.events_of(ev.CallEnded)[-1].state == "done"


async def test_a_broken_file_is_refused_at_launch(world):
    with pytest.raises(ConfigError, match="give it either `result` or `error`"):
        await world.open(stubs=world.write("stubs.toml", '[[stub]]\ntool = "lab.send"'))


async def test_a_stub_that_is_misspelt_during_a_turn_does_not_let_the_tool_run(world):
    def misspell_and_call(body):
        save_stub(world, "lab.sned")
        return asking(("lab.send", {"to": "ada"}))

    conversation = await world.conversation(approve, stubs=save_stub(world, "lab.send"))
    world.server.play(misspell_and_call, answer("Done."))

    await conversation.send("go")

    assert world.runs == []
    assert "no tool is named 'lab.sned'" in world.server.results[0]


def test_the_call_command_says_that_a_stubs_result_is_made_up(world):
    done = world.cli("tools", "call", "fs.list", "{}", "--stubs", save_stub(world, "fs.list"))

    assert done.stdout == "made up\n"
    assert "made up by a stub" in done.stderr
