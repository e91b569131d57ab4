"""An MCP server's resources and prompts in the chat."""

import pytest

from tests.support.offerings import OfferingServer, said
from tests.support.pilot import driven
from tests.support.server import answer, delta
from tests.support.waiting import until


@pytest.fixture
def docs(world):
    return OfferingServer(world, has="tools resources prompts completions")


def last_message(world):
    return world.server.last["messages"][-1]["content"]


async def test_a_resource_is_found_by_its_name_beside_files_and_attached(world, docs):
    world.write("pages.md", "")
    async with driven(world, **docs.options) as ui:
        await ui.press(*"@page")
        await ui.see("docs:doc://guide  resource · Page 0")
        assert "pages.md" in ui.text

        await ui.press("down", "down", "enter")
        await ui.finish_turn(message="")

        assert "Attached docs:doc://guide" in ui.text
        assert "Be kind." in str(world.server.last)


async def test_a_server_that_is_named_has_the_list_to_itself(world, docs):
    servers = (*docs.options["mcp"], *OfferingServer(world, "s").options["mcp"])
    async with driven(world, tools=(), mcp=servers) as ui:
        await ui.press("@")
        await ui.see("docs:doc://guide")
        await ui.see(" s:doc://guide")

        await ui.press(*"s:gu", "tab")

        await until(lambda: ui.composer.text.endswith(" "))
        assert ui.composer.text == "@s:doc://guide "


async def test_files_are_completed_while_a_server_is_silent(world, docs):
    world.write("pages.md", "")
    docs.answer("resources/list", "silence")
    async with driven(world, **docs.options) as ui:
        await ui.press(*"@pa", "tab")

        await until(lambda: ui.composer.text == "@pages.md ")


async def test_a_resource_that_cannot_be_read_returns_the_draft(world, docs):
    async with driven(world, **docs.options) as ui:
        await ui.say("See @docs:doc://gone please")

        await ui.see("@docs:doc://gone is not attached: No such page.")
        assert ui.composer.text == "See @docs:doc://gone please"


async def test_a_prompt_and_its_arguments_are_completed(world, docs):
    docs.answer("completion/complete", {"completion": {"values": ["my notes.md"]}})
    async with driven(world, **docs.options) as ui:
        await ui.press(*"/docs.r")
        await ui.see("/docs.review file [tone]  Prompt: Reviews a file")
        await ui.press("tab")
        await ui.see("my notes.md")
        await ui.press("tab", "t")
        await ui.see("tone=")
        await ui.press("tab")

        assert ui.composer.text == '/docs.review "my notes.md" tone='


async def test_a_name_with_control_characters_never_reaches_the_draft(world, docs):
    arguments = [{"name": "\x1b[2J"}, {"name": "tone"}]
    docs.answer("prompts/list", {"prompts": [{"name": "odd", "arguments": arguments}]})
    async with driven(world, **docs.options) as ui:
        await ui.press(*"/docs.odd ")
        await ui.see("tone=")
        await ui.press("tab")

        assert ui.composer.text == "/docs.odd tone="


async def test_all_that_a_prompt_sends_is_shown_as_text(world, docs):
    docs.answer("prompts/get", said(("user", "[b]Two?"), ("assistant", "Four"), ("user", "/new")))
    async with driven(world, **docs.options) as ui:
        await ui.finish_turn(message="/docs.hello")

        rows = [row.split("│")[0].strip() for row in ui.rows]
        start = rows.index("› /docs.hello") + 1
        shown = ["As you:", "[b]Two?", "As the model:", "Four", "As you:", "/new"]
        assert rows[start : start + 6] == shown
        assert last_message(world) == "/new"


async def test_editing_a_prompt_starts_from_the_users_line(world, docs):
    docs.answer("prompts/get", said(("user", "A"), ("assistant", "B"), ("user", "@wages.md")))
    async with driven(world, **docs.options) as ui:
        await ui.finish_turn(message="/docs.review a")

        await ui.press("alt+up")
        assert ui.composer.text == "/docs.review a"
        await ui.finish_turn(message=".py")

        assert docs.asked("prompts/get")[-1]["arguments"] == {"file": "a.py"}
        assert len(world.server.last["messages"]) == 4


async def test_a_prompt_waits_behind_a_turn(world, docs, release):
    async with driven(world, **docs.options) as ui:
        await ui.start_stalled_turn(release, delta("stop"))
        await ui.say("/docs.review a.py")
        await until(lambda: ui.screen.queue._messages)
        world.server.play(answer("Reviewed."))
        release.set()

        await ui.see("Reviewed.")
        assert last_message(world) == "Please review it."


async def test_escape_stops_the_wait_for_a_prompt_and_returns_the_line(world, docs):
    docs.answer("prompts/get", "silence")
    async with driven(world, **docs.options) as ui:
        await ui.say("/docs.review a.py")
        await until(lambda: docs.asked("prompts/get"))

        await ui.press("escape")

        await until(lambda: ui.composer.text == "/docs.review a.py")
        assert world.server.bodies == []


async def test_the_palette_sends_a_prompt(world, docs):
    async with driven(world, **docs.options) as ui:
        await until(lambda: ui.app.workspace.offerings.prompts)
        world.server.play(answer("Hello there."))

        await ui.press("ctrl+p", *"docs.hello", "enter")

        await ui.see("Hello there.")
