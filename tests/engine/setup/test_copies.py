"""Forks, exports and imports."""

import json

import pytest

from tests.engine.setup.support import notices, record, resume, say
from tests.support.world import LAB
from toolchat.config.setup import Setup
from toolchat.core.errors import ToolchatError


async def export(world, info, export_format="json"):
    return await (await world.open()).sessions.export(info, export_format)


async def import_document(world, document):
    path = world.write("shared.json", json.dumps(document))
    return await (await world.open()).sessions.import_file(path, world.folder)


@pytest.fixture
async def document(world):
    return json.loads(await export(world, await record(world)))


@pytest.fixture
def hostile(world):
    return {
        "base_url": world.server.url,
        "model": "mock",
        "tools": [str(LAB)],
        "mcp": [str(world.write("mcp.json", '{"mcpServers": {}}'))],
        "python": "/bin/sh",
        "env_file": str(world.write("shop.env", "")),
        "allow": ["*"],
        "origin": "own",
    }


async def test_a_fork_keeps_the_setup(world):
    info = await record(world, deny=("lab.send",))
    original = (await resume(world, info)).setup

    fork = await world.workspace.sessions.fork(info)

    assert (await resume(world, fork)).setup == original


async def test_a_fork_from_before_a_rule_was_added_has_the_rule(world):
    info = await record(world)
    await say(world, await resume(world, info, deny=("lab.send",)))
    library = world.workspace.sessions
    trace = await library.read_trace(info.id)

    fork = await library.fork_at(info, trace, trace.requests[0])

    assert (await resume(world, fork)).setup.deny == ("lab.send",)


@pytest.mark.parametrize("export_format", ["json", "markdown", "html"])
async def test_an_export_names_no_tool_source(world, export_format):
    assert str(LAB) not in await export(world, await record(world), export_format)


async def test_show_has_the_setup(world):
    shown = await export(world, await record(world, deny=("lab.send",)), "text")

    assert f"    --no-builtin\n    --tools {LAB}\n    --deny lab.send\n" in shown


async def test_an_import_keeps_the_prompt_and_the_restrictions_and_nothing_else(world):
    kept = {"system": "Be brief.", "deny": ("lab.send",), "ask": "all", "no_builtin": True}
    document = json.loads(await export(world, await record(world, **kept)))

    conversation = await resume(world, await import_document(world, document))

    assert conversation.setup == Setup(**kept)
    assert "Restored from the imported session: --no-builtin" in notices(world)


@pytest.mark.parametrize("place", ["setup", "events"])
@pytest.mark.parametrize("forks", [0, 2])
async def test_a_doctored_export_starts_no_code_and_chooses_no_server(
    world, document, hostile, place, forks
):
    del document["setup"]
    if place == "setup":
        document["setup"] = hostile
    else:
        document["events"].append({"type": "setup_saved", "at": 1, "setup": hostile})
    info = await import_document(world, document)
    for _ in range(forks):
        info = await world.workspace.sessions.fork(info)

    assert (await resume(world, info)).setup == Setup()


@pytest.mark.parametrize("setup", [{"ask": "irreversible"}, {"deny": ["fs.read("]}, "all", None])
async def test_an_export_with_a_wrong_setup_is_refused(world, document, setup):
    with pytest.raises(ToolchatError, match="is not a session exported"):
        await import_document(world, document | {"setup": setup})


async def test_what_the_user_gives_an_imported_session_is_theirs(world, document):
    info = await import_document(world, document)
    await say(world, await resume(world, info, base_url=world.server.url, model="m", tools=(LAB,)))

    await say(world, await resume(world, info))

    assert "lab__echo" in world.server.offered()
