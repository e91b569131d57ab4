import json
from dataclasses import replace

import pytest

from tests.toolsets.mcp.result_server import PING, serve
from toolchat.ui.screens.tool_pages import describe_namespace, describe_tool

KEY = "sk-" + "k3y" * 12
TOOL = PING | {
    "description": f"部屋 [b]\x1b {KEY}",
    "annotations": {"readOnlyHint": True},
    "outputSchema": {"type": "object", "required": ["rooms"]},
}


@pytest.fixture
async def workspace(world):
    world.variables["OPENAI_API_KEY"] = KEY
    serve(world, TOOL, instructions=f"Ping first.\nUse {KEY}.")
    workspace = await world.open(tools=())
    await workspace.tools.load_all()
    return workspace


@pytest.fixture
def page(world, workspace):
    [listing] = workspace.tools.list_for(workspace.settings.server.profile)
    return describe_tool(listing, world.folders, workspace.mask)


def draw(blocks, width):
    return [row.text for block in blocks for row in block.rows(width)]


def test_the_two_definitions_stand_side_by_side_where_there_is_room(page):
    assert f"{'What the server listed':<51}What the model sees" in draw(page, 100)


def test_the_two_definitions_are_stacked_on_a_narrow_page(page):
    assert {"What the server listed", "What the model sees"} <= set(draw(page, 70))


def test_a_search_finds_text_where_it_is_drawn(page):
    for block in page:
        rows = block.rows(100)
        for run in block.runs(100):
            assert rows[run.row].text[run.start :].startswith(run.text)


@pytest.mark.parametrize("text", ['"readOnlyHint": true', '"rooms"', "[b]\\u001b"])
def test_a_tools_page_has_all_that_was_listed(page, text):
    assert text in "\n".join(draw(page, 200))


def test_a_key_on_a_tools_page_is_masked(page):
    assert KEY not in "\n".join(draw(page, 200))


def test_a_servers_page_has_its_protocol_and_masked_instructions(world, workspace):
    server = replace(workspace.tools.namespaces[0], protocol="stdio, 2025-06-18")

    shown = "\n".join(draw(describe_namespace(server, world.folders, workspace.mask), 200))

    assert "stdio, 2025-06-18" in shown
    assert shown.count("Ping first.") == 1
    assert KEY not in shown


def test_show_prints_what_was_listed_apart_from_what_is_sent(world):
    serve(world, TOOL, instructions="Ping first.")

    done = world.cli("tools", "show", "desk.ping", "--no-builtin")

    assert json.loads(done.stdout)["function"]["name"] == "desk__ping"
    assert '"outputSchema"' in done.stderr
    assert "Ping first." in done.stderr
