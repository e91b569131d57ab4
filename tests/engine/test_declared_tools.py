"""Tools from a JSON file, in a workspace beside plugins."""

import asyncio
import json

import pytest

from tests.support.server import answer
from tests.support.waiting import until
from tests.support.world import LAB
from toolchat.core import events as ev
from toolchat.core.errors import ConfigError

ORDER_ID = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}


def define(*names):
    functions = [{"name": name, "parameters": ORDER_ID} for name in names]
    return [{"type": "function", "function": function} for function in functions]


def save(world, *names, file="tools.json"):
    return world.write(file, json.dumps(define(*names)))


async def list_offered(world, conversation):
    world.server.play(answer("ok"))
    await conversation.send("go")
    return world.server.offered()


def list_notices(world):
    return [notice.text for notice in world.events_of(ev.Notice)]


async def test_declared_tools_lead_in_their_order_and_are_never_deferred(world):
    names = [f"tool_{number}" for number in range(30, 0, -1)]
    files = (save(world, *names[:5], file="z.JSON"), save(world, *names[5:], file="a.json"))

    offered = await list_offered(world, await world.conversation(shipped=True, tools=files))

    assert offered == [*names, "tool_search", "result_read"]


async def test_a_declared_tool_is_sent_in_place_of_a_plugins_with_its_flat_name(world):
    conversation = await world.conversation(tools=(LAB, save(world, "lab__send")))

    offered = await list_offered(world, conversation)

    assert offered.count("lab__send") == 1
    assert world.server.last["tools"][0] == define("lab__send")[0]


@pytest.mark.parametrize("name", ["tool_search", "result_read"])
async def test_a_declared_tool_is_sent_in_place_of_a_built_in_one(world, name):
    conversation = await world.conversation(shipped=True, tools=(LAB, save(world, name)))

    assert (await list_offered(world, conversation)).count(name) == 1


async def test_a_later_file_replaces_a_tool_of_an_earlier_one(world):
    files = (save(world, "a", "b"), save(world, "a", file="more/tools.json"))

    assert await list_offered(world, await world.conversation(tools=files)) == ["b", "a"]
    assert f"{files[1]} replaces the tool a of {files[0]}." in list_notices(world)


async def test_a_namespace_of_the_file_is_sent_as_written(world):
    tools = [{"type": "function", "name": "find", "parameters": ORDER_ID}]
    entries = [{"type": "namespace", "name": "shop", "description": "Orders.", "tools": tools}]
    file = world.write("tools.json", json.dumps(entries))

    done = world.cli("tools", "export", "--no-builtin", "--tools", file, "--format", "responses")

    assert json.loads(done.stdout) == entries


async def test_a_call_that_does_not_fit_is_invalid_under_its_literal_name(world):
    conversation = await world.conversation(tools=(save(world, "shop__find"),))

    [result] = await world.turn(conversation, ("shop__find", {}))

    assert "'id' is a required property" in result
    assert world.events_of(ev.ReplyEnded)[0].calls[0].tool == "shop__find"


async def test_a_file_is_switched_off_as_a_whole(world):
    conversation = await world.conversation(tools=(save(world, "a", "b"), LAB))
    await world.workspace.tools.load_all()

    world.workspace.tools.set_enabled("tools.json", False)

    assert not {"a", "b"} & set(await list_offered(world, conversation))
    assert not world.workspace.tools.is_enabled("tools.json")


async def test_a_saved_file_is_loaded_again(world):
    await world.conversation(tools=(save(world, "a"),))
    await world.workspace.tools.load_all()
    watching = asyncio.create_task(world.workspace.tools.watch())

    save(world, "a", "b")

    await until(lambda: "The tools of tools.json have changed:\n  + b" in list_notices(world))
    watching.cancel()


async def test_a_broken_file_stops_the_loading(world):
    workspace = await world.open(tools=(world.write("tools.json", "[7]"),))

    with pytest.raises(ConfigError, match="entry 1: it must be an object"):
        await workspace.tools.load_all()


@pytest.mark.parametrize("name", ["tools.json", "stubs.toml"])
async def test_a_write_to_the_file_asks_though_a_rule_allows_it(world, name):
    options = {"tools": (save(world, "a"),), "stubs": world.write("stubs.toml", "")}
    conversation = await world.conversation(shipped=True, allow=("fs.write(**)",), **options)

    [result] = await world.turn(conversation, ("fs.write", {"path": name, "content": "[]"}))

    assert "protected" in result


async def list_project_tools(workspace):
    await workspace.tools.load_all()
    return [spec.name for spec in workspace.tools.specs]


@pytest.fixture
async def project(world):
    save(world, "a")
    world.write(".toolchat/config.toml", 'tools = ["tools.json"]')
    return await world.open(tools=())


async def test_a_projects_file_loads_only_while_it_is_trusted(world, project):
    assert await list_project_tools(project) == []

    await project.project.trust(await project.project.read_files())
    assert await list_project_tools(project) == ["a"]

    save(world, "b")
    assert await list_project_tools(project) == []


async def test_a_projects_broken_file_stops_nothing(world, project):
    world.write("tools.json", "[")
    await project.project.trust(await project.project.read_files())

    assert await list_project_tools(project) == []
    assert "tools.json is not valid JSON" in project.tools.project_problems[0]


async def test_a_served_workspace_has_no_declared_tools(world):
    workspace = await world.open(tools=(save(world, "a"),), no_declared=True)

    assert await list_project_tools(workspace) == []


async def test_a_file_is_protected_before_it_has_loaded(world):
    file = save(world, "a")

    workspace = await world.open(tools=(file,))

    assert file in workspace.parts.places.list_protected()
