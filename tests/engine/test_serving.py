"""The plugins as `tools serve` offers them, without the protocol."""

import asyncio
import json

import pytest

from tests.support.environment import KEY
from tests.support.world import LAB
from toolchat.core import events as ev
from toolchat.engine.serving import ServedPlugins


@pytest.fixture
async def serve(world):
    opened = []

    async def open_plugins(**options):
        conversation = await world.conversation(**options)
        opened.append(ServedPlugins(world.workspace._parts, conversation))
        return opened[-1]

    yield open_plugins
    for served in opened:
        await served.close()


async def call(served, tool, **arguments):
    return await served.call(tool, arguments, lambda text: None)


async def test_the_definitions_are_those_of_the_export(world, serve):
    exported = world.cli("tools", "export", "--format", "mcp", "--no-builtin", "--tools", LAB)

    assert await (await serve()).list_definitions() == json.loads(exported.stdout)


async def test_a_call_that_would_ask_is_denied_and_names_its_rule(world, serve):
    ended = await call(await serve(), "lab__send", to="ada")

    assert ended.state == "denied"
    assert ended.result.endswith("start toolchat with --allow lab.send")
    assert world.runs == []


async def test_a_deny_rule_holds(world, serve):
    ended = await call(await serve(deny=("lab.echo",)), "lab__echo", text="a")

    assert ended.state == "denied"
    assert world.runs == []


async def test_there_is_no_repeat_rule_and_no_limit_of_calls(world, serve):
    world.configure("[limits]\ncalls = 1")
    served = await serve(allow=("lab.send",))

    for _ in range(3):
        await call(served, "lab__send", to="ada")

    assert world.runs == ["send ada"] * 3


async def test_a_long_result_is_whole(serve):
    ended = await call(await serve(), "lab__echo", text="ab", times=200_000)

    assert ended.shown == "ab" * 200_000


async def test_a_custom_tool_takes_its_text_as_input(serve):
    ended = await call(await serve(), "lab__code", input="AB-1")

    assert ended.result == "valid AB-1"


async def test_reads_overlap(serve):
    served = await serve()

    ended = await asyncio.gather(
        call(served, "lab__wait", name="a", until="b"),
        call(served, "lab__wait", name="b", until="a"),
    )

    assert [each.result for each in ended] == ["a", "b"]


async def test_a_key_reaches_neither_the_client_nor_the_plugin(world, serve):
    world.plugin("leak.py", f'@tool(effect="read")\ndef get():\n    "{KEY}"\n    return "{KEY}"')
    served = await serve()

    definitions = await served.list_definitions()
    ended = await call(served, "leak__get")
    await call(served, "lab__echo", text=KEY)

    assert KEY not in json.dumps(definitions)
    assert ended.result == "[masked key]"
    assert world.runs == ["echo [masked key]"]


@pytest.mark.parametrize("name", ["result_read", "tool_search"])
async def test_toolchats_own_helpers_are_not_served(serve, name):
    ended = await call(await serve(), name)

    assert f"there is no tool {name!r}" in ended.result


async def test_a_call_to_a_broken_plugin_gives_its_error(world, serve):
    world.plugin("bad.py", "1 / 0")

    ended = await call(await serve(), "bad__get")

    assert "ZeroDivisionError" in ended.result


async def test_an_untrusted_project_serves_nothing_and_says_so(world, serve):
    world.write(".toolchat/tools/own.py", (LAB / "lab.py").read_text())

    definitions = await (await serve(tools=())).list_definitions()

    assert definitions == []
    assert "trust" in world.events_of(ev.Notice)[0].text


async def test_a_missing_tool_tells_of_a_project_that_awaits_trust(world, serve):
    served = await serve()
    assert "trust" not in (await call(served, "own__ping")).result

    world.write(".toolchat/tools/own.py", "")

    assert "`toolchat trust`" in (await call(served, "own__ping")).result
