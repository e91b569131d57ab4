import json
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from tests.support.pilot import driven
from tests.support.server import refusal
from tests.ui.screens.stored import read_footer
from toolchat.ui.screens.tools import ToolBrowser

TO_ECHO = ("ctrl+t", "down")


async def test_a_plugin_that_failed_shows_its_error(world):
    world.plugin("zbad.py", "1 / 0")
    async with driven(world) as ui:
        await ui.press("ctrl+t", "end")

        await ui.see("line 2: ZeroDivisionError")


async def test_a_plugin_that_is_saved_meanwhile_appears(world):
    async with driven(world) as ui:
        await ui.press("ctrl+t")

        world.plugin("added.py", '@tool(effect="read")\ndef get(): return 1')

        await ui.see("● added.get")


async def test_a_tool_shows_what_the_model_sees(world):
    async with driven(world) as ui:
        await ui.press(*TO_ECHO)

        await ui.see('"name": "lab__echo"')


async def test_a_declared_tool_is_listed_under_its_file(world):
    file = world.write("tools.json", '[{"name": "a__b", "inputSchema": {}}]')
    async with driven(world, tools=(file,)) as ui:
        await ui.press("ctrl+t")
        await ui.see("tools.json")

        await ui.press("down")

        await ui.see("Converted from the mcp form")


async def test_a_session_with_its_own_request_lists_the_tools_of_that(world):
    tool = {"type": "function", "function": {"name": "a__b", "x-mine": 1}}
    messages = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "Hello."}]
    file = world.write("request.json", json.dumps({"messages": messages, "tools": [tool]}))
    async with driven(world, request=file) as ui:
        await ui.see("Hello.")

        await ui.press(*TO_ECHO)

        await ui.see("1 of 1 sent")
        await ui.see('"x-mine": 1')


async def test_a_tool_that_is_switched_off_is_not_offered(world):
    async with driven(world) as ui:
        await ui.press(*TO_ECHO, "space")
        await ui.see("○ lab.echo")

        await ui.press("escape")
        await ui.finish_turn()

    assert "lab__echo" not in world.server.offered()


async def test_one_tool_of_a_namespace_that_is_off_can_come_back_alone(world):
    async with driven(world) as ui:
        await ui.press("ctrl+t", "space", "down", "space", "escape")
        await ui.finish_turn()

    assert world.server.offered() == ["lab__echo"]


async def test_a_tool_is_forced_for_one_turn(world):
    async with driven(world) as ui:
        await ui.press(*TO_ECHO, "f")
        await ui.see("lab.echo  forced")

        await ui.press("escape")
        await ui.finish_turn()
        await ui.finish_turn()

    assert ['"tool_choice"' in body for body in world.server.bodies] == [True, False]


async def test_tools_are_allowed_one_by_one(world):
    async with driven(world) as ui:
        await ui.press(*TO_ECHO, "a", "down", "a")
        await ui.see("lab.send  allowed")

        await ui.press("escape")
        await ui.finish_turn()

    assert world.server.offered() == ["lab__echo", "lab__send"]


async def test_a_tool_is_called_from_a_form_once_its_values_fit(world):
    async with driven(world) as ui:
        await ui.press(*TO_ECHO, "enter", *"ab", "tab", "x", "ctrl+s")
        await ui.see("times: write this value as JSON")

        await ui.press("backspace", "2", "ctrl+s")

        await ui.see("abab")


async def test_the_form_does_not_open_during_a_turn(world, release):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release)

        await ui.press(*TO_ECHO, "enter")

        assert isinstance(ui.app.screen, ToolBrowser)
        assert "enter call" not in read_footer(ui)

        release.set()
        await ui.see("enter call")


async def test_it_can_open_on_a_tool(world):
    async with driven(world) as ui:
        chat = ui.app.chat
        tools = ToolBrowser(
            ui.app.workspace, ui.conversation, chat.turns, ui.app._task_runner, "lab.send"
        )

        await ui.app.push_screen(tools)

        await ui.see('"name": "lab__send"')


async def test_a_filter_takes_the_letters_that_are_keys_of_the_list(world):
    async with driven(world) as ui:
        await ui.press("ctrl+t")

        ui.press_at_once("slash", *"lab.send")
        await ui.see("›   ● lab.send")

        assert "lab.echo" not in ui.text
        assert ui.conversation.allowed_tools == set()


async def test_a_filter_puts_a_name_before_a_description(world):
    source = '@tool(effect="read")\ndef {}():\n    "{}"\n'
    world.plugin("desk.py", source.format("aside", "See the lamp.") + source.format("lamp", "Lit."))
    async with driven(world, tools=()) as ui:
        await ui.press("ctrl+t", "/", *"lamp")

        await ui.see("›   ● desk.lamp")
        await ui.see("desk.aside")


async def test_escape_clears_the_filter_and_keeps_the_row(world):
    async with driven(world) as ui:
        await ui.press("ctrl+t", "/", *"lab.send", "enter", "space", "escape")

        await ui.see("lab.echo")
        await ui.see("›   ○ lab.send")


async def test_the_footer_names_what_a_key_would_do(world):
    async with driven(world) as ui:
        await ui.press(*TO_ECHO, "f")
        await ui.see("space turn off  F unforce")

        await ui.press("space")
        await ui.see("space turn on  / filter")


async def test_a_definition_can_be_copied(world):
    async with driven(world) as ui:
        await ui.press(*TO_ECHO, "y")

        assert '"name": "lab__echo"' in ui.app.clipboard


def write_plugin(world, *names):
    tools = [f'@tool(effect="read")\ndef {name}(): return 1\n' for name in names]
    world.plugin("desk.py", "".join(tools))


@asynccontextmanager
async def after_renaming(world, command):
    """Name desk.old in a command, and then rename it to desk.new with the tools screen open."""
    write_plugin(world, "old", "stays")
    async with driven(world, tools=()) as ui:
        await ui.say(command)
        await ui.see(": desk.old")
        await ui.press("ctrl+t")
        write_plugin(world, "new", "stays")
        await ui.see("desk.new")
        yield ui


@pytest.mark.parametrize("command", ["/only desk.old", "/choice desk.old"])
@pytest.mark.parametrize(("key", "mark"), [("a", "allowed"), ("f", "forced")])
async def test_the_keys_work_after_a_named_tool_is_renamed(world, command, key, mark):
    async with after_renaming(world, command) as ui:
        await ui.press("down", key)

        await ui.see(f"desk.new  {mark}")


@pytest.mark.parametrize(
    ("command", "next_command", "shown"),
    [
        ("/only desk.old", "/parallel", "one call a reply"),
        ("/only desk.old", "/choice required", "choice: required"),
        ("/choice desk.old", "/only desk.new", "only: desk.new"),
    ],
)
async def test_commands_work_after_a_named_tool_is_renamed(world, command, next_command, shown):
    async with after_renaming(world, command) as ui:
        await ui.press("escape")
        await ui.say(next_command)

        await ui.see(shown)


async def test_the_next_turn_goes_on_with_the_allowed_tools_that_are_left(world):
    async with after_renaming(world, "/only desk.old desk.stays") as ui:
        await ui.press("escape")
        await ui.finish_turn()

        await ui.see("renamed or removed: desk.old")
    assert world.server.offered() == ["desk__stays"]


async def test_a_tool_tells_how_its_schema_was_mended(world):
    world.plugin("zed.py", '@tool(effect="read")\ndef get(span: tuple[int, int]): return 1')
    async with driven(world) as ui:
        await ui.press("ctrl+t", "end")

        await ui.see("Schema mended: span: added the")


async def test_a_tool_that_the_server_refused_is_shown_as_refused(world):
    world.server.play(refusal(400, "Invalid schema for function 'lab__echo': [b]odd"))
    async with driven(world) as ui:
        await ui.finish_turn()

        await ui.press(*TO_ECHO)

        await ui.see("✗ lab.echo")
        await ui.see("[b]odd")
        await ui.see("What the server refused")


async def test_a_tool_that_was_refused_when_strict_is_shown_as_it_is_sent(world):
    world.server.play(refusal(400, "Invalid schema for function 'lab__echo'"))
    async with driven(world, strict=True) as ui:
        await ui.finish_turn()

        await ui.press(*TO_ECHO)

        await ui.see("Sent without strict: the server refused")


async def test_a_plugin_shows_its_interpreter_and_what_it_skipped(world):
    source = world.write("own.py", "def good(): ...\nsize = 3\n").with_name("own.py:good,size")
    async with driven(world, tools=(source,), python=Path(sys.executable)) as ui:
        await ui.say("/tools own")

        await ui.see("Skipped")
        await ui.see("Runs in ")
