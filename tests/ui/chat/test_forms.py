"""An MCP server's form in the chat."""

import asyncio
import json
import sys

import pytest

from tests.support.pilot import driven
from tests.support.server import answer, asking
from tests.support.waiting import until
from tests.toolsets.mcp.test_elicitation import SERVER, question
from tests.ui.dialogs.test_call_form import accept
from toolchat.core.events import Notice
from toolchat.core.forms import Form
from toolchat.core.tools import ToolSpec
from toolchat.ui.dialogs.approval import ApprovalDialog
from toolchat.ui.dialogs.call_form import CallForm
from toolchat.ui.dialogs.editor import Editor
from toolchat.ui.dialogs.form import FormDialog
from toolchat.ui.dialogs.pdb import PdbDialog

ARGUMENTS = {"question": question()}
WAITS = "shop waits for your answer"
RECORD = 'The MCP server shop asked "Who?". You sent {"name": "Al"}.'


@pytest.fixture
def shop(world):
    entry = f"command = '{sys.executable}'\nargs = ['-I', '{SERVER}', 'legacy']\n"
    world.configure(f"allow = ['shop.*']\n[mcp.shop]\n{entry}")


def ask(ui, **properties):
    """Ask from outside any turn."""
    forms = ui.app.workspace._parts.tool_environment.forms
    form = Form(server="shop", message="Sure?", schema={"properties": properties})
    return asyncio.create_task(forms.ask(form))


async def wait_for_form(ui):
    await until(lambda: isinstance(ui.app.screen, FormDialog))
    await ui.wait_out_guard()


async def fill_in(ui):
    await wait_for_form(ui)
    await until(lambda: ui.app.focused)
    await ui.press("A", "l", "ctrl+s")
    await until(lambda: ui.app.screen is ui.screen)
    await ui.wait_until_idle()


async def read_notices(ui):
    records = await ui.app.workspace.sessions.read_records(ui.session_id)
    return [record.event.text for record in records if isinstance(record.event, Notice)]


async def test_a_form_in_a_turn_is_answered_and_kept_with_the_session(world, shop):
    world.server.play(asking(("shop.ask", ARGUMENTS)), answer("Finished"))
    async with driven(world) as ui:
        await ui.say("go")
        await ui.see(f"? {WAITS}")
        await fill_in(ui)

        assert WAITS not in ui.text
        assert RECORD in await read_notices(ui)
    assert '"name": "Al"' in world.server.results[0]


async def test_a_form_in_a_typed_call_is_kept_with_the_session(world, shop):
    async with driven(world) as ui:
        await ui.say(f"/shop.ask {json.dumps(ARGUMENTS)}")
        await fill_in(ui)

        assert RECORD in await read_notices(ui)


async def test_ctrl_c_stops_the_turn_and_closes_the_form(world, shop):
    world.server.play(asking(("shop.ask", ARGUMENTS)), answer("Finished"))
    async with driven(world) as ui:
        await ui.say("go")
        await wait_for_form(ui)
        await ui.press("ctrl+c")
        await ui.wait_until_idle()

        assert ui.app.screen is ui.screen
    assert len(world.server.bodies) == 1


async def test_quitting_with_a_form_open_is_no_failure(world, shop):
    world.server.play(asking(("shop.ask", ARGUMENTS)))
    async with driven(world) as ui:
        await ui.say("go")
        await wait_for_form(ui)
        await ui.press("ctrl+q")

    assert ui.app.failure is None
    assert world.read_log() == ""


async def test_keys_that_come_in_a_burst_keep_their_order(world):
    text = {"type": "string"}
    letters = {"type": "array", "items": {"enum": ["a", "b"]}}
    async with driven(world) as ui:
        question = ask(ui, name=text, password=text, letters=letters, town=text)
        await wait_for_form(ui)
        await until(lambda: ui.app.focused)

        ui.press_at_once(*"Al", "enter", *"px", "backspace", "w", "tab", "down", "space", "tab")
        ui.press_at_once(*"Rome", "ctrl+s")

        values = {"name": "Al", "password": "pw", "letters": ["b"], "town": "Rome"}
        assert (await question).values == values


async def test_a_choice_that_is_made_in_a_burst_is_kept(world):
    async with driven(world) as ui:
        question = ask(ui, bed={"enum": ["single", "double"]}, town={"type": "string"})
        await wait_for_form(ui)
        await until(lambda: ui.app.focused)

        ui.press_at_once("enter", "down", "down", "enter", "tab", *"Rome", "ctrl+s")

        assert (await question).values == {"bed": "double", "town": "Rome"}


async def test_a_typed_calls_form_keeps_a_burst_in_order_too(world):
    properties = {"a": {"type": "string"}, "b": {"enum": [1, 2]}, "c": {"type": "string"}}
    spec = ToolSpec(name="lab.echo", parameters={"properties": properties})
    results = []
    async with driven(world) as ui:
        await ui.app.push_screen(CallForm(spec, accept, {}), results.append)
        await until(lambda: ui.app.focused)

        ui.press_at_once(*"Al", "tab", "enter", "down", "down", "enter", "tab", *"Rome", "ctrl+s")

        await until(lambda: results)
    assert json.loads(results[0]) == {"a": "Al", "b": 2, "c": "Rome"}


async def test_the_editor_keeps_the_letters_before_ctrl_s(world):
    async with driven(world) as ui:
        await ui.say("/system")
        await until(lambda: isinstance(ui.app.screen, Editor) and ui.app.focused)

        ui.press_at_once(*"Zulu", "ctrl+s")

        await until(lambda: ui.app.screen is ui.screen)
        await until(lambda: "Zulu" in ui.conversation.system_prompt)


async def test_lines_that_a_hidden_field_joins_are_told_of(world):
    async with driven(world) as ui:
        question = ask(ui, password={"type": "string"})
        await wait_for_form(ui)
        await until(lambda: ui.app.focused)

        await ui.paste("one\ntwo")

        await ui.see("the pasted lines were joined")
        question.cancel()


async def test_a_form_waits_behind_pdb(world):
    world.plugin("till.py", "@tool(effect='read')\ndef total():\n    breakpoint()\n    return 1")
    world.server.play(asking(("till.total", {})), answer("Finished"))
    async with driven(world) as ui:
        await ui.say("go")
        await ui.see("pdb · till.total")
        question = ask(ui)
        await until(lambda: ui.screen.status_line._asking_server and ui.app.focused)
        assert isinstance(ui.app.screen, PdbDialog)

        ui.press_at_once("c", "enter")
        await wait_for_form(ui)
        await ui.press("ctrl+s")

        assert (await question).action == "accept"
        await ui.see("Finished")


async def test_a_form_that_lapses_closes_even_after_the_palettes_key(world):
    async with driven(world) as ui:
        question = ask(ui)
        await wait_for_form(ui)
        await ui.press("ctrl+p")
        question.cancel()

        await until(lambda: ui.app.screen is ui.screen)


async def test_a_form_waits_until_the_user_is_back_in_the_chat(world, monkeypatch):
    async with driven(world) as ui:
        rings = []
        monkeypatch.setattr(ui.app, "bell", lambda: rings.append(True))
        await ui.press("f1")
        question = ask(ui)
        await ui.see(f"{WAITS}. Escape returns")
        assert rings == [True]

        await ui.press("escape")
        await wait_for_form(ui)
        await ui.press("ctrl+s")

        assert (await question).action == "accept"


async def test_a_form_and_an_approval_take_turns(world):
    world.server.play(asking(("lab.send", {"to": "ada"})), answer("Finished"))
    async with driven(world) as ui:
        await ui.say("go")
        await ui.wait_for_approval()
        question = ask(ui)
        await until(lambda: ui.screen.status_line._asking_server)
        await ui.press("ctrl+s")
        assert isinstance(ui.app.screen, ApprovalDialog)

        await ui.confirm()
        await wait_for_form(ui)
        await ui.press("ctrl+n")

        assert (await question).action == "decline"
        await ui.see("Finished")
