import shlex
import tomllib

import pytest

from tests.cli.in_process import invoke
from tests.support.pilot import driven
from tests.support.server import answer, asking
from tests.ui.tap.driving import exchange, request, tapped
from toolchat.ui.widgets.text_box import TextBox

QUESTION = "What should have happened?"


def read_saved(world):
    return tomllib.loads((world.folder / "cases.toml").read_text())["case"]


def read_notice(ui):
    [notice] = [each.message for each in ui.app._notifications if "Saved." in each.message]
    return notice


async def test_a_denied_call_is_replaced_by_another_and_the_printed_command_checks_it(
    world, monkeypatch
):
    async with driven(world, size=(80, 24), deny=("lab.send",)) as ui:
        await ui.finish_turn(asking(("lab.send", {"to": "[/ada]"})))
        await ui.press("f2", "s")
        await ui.see(QUESTION)
        await ui.press("enter")
        await ui.see("Which tool")
        await ui.press(*"echo", "enter")
        await ui.see("lab.send, which was denied")

        await ui.press("tab", *"lab.sen", "enter")
        await ui.see("the nearest is lab.send")
        await ui.press("d", "enter")
        await ui.see("Saved.")
        notice = read_notice(ui)

    [case] = read_saved(world)
    assert (case["tool"], case["never"]) == ("lab.echo", ["lab.send"])
    assert notice.startswith("Saved. Run it with")
    world.server.play(asking(("lab.echo", {"text": "a"})))
    monkeypatch.chdir(world.folder)
    done = await invoke(world, *shlex.split(notice.partition("&& toolchat ")[2]), "--runs", 1)
    assert done.exit_code == 0, done.stderr


async def test_a_tapped_turn_is_saved_as_a_sequence_in_place_of_an_older_case(world):
    world.write("cases.toml", '[[case]]\nprompt = "Where is it?"\n')
    async with tapped(world, size=(80, 24)) as ui:
        world.server.play(asking(("get_order", {"id": "A1"})), answer("Shipped."))
        await ui.post(request("Where is it?"))
        await ui.post(request("Where is it?", *exchange("get_order", {"id": "A1"}, "left")))
        await ui.see("Shipped.")
        await ui.press("f2")
        await ui.see("Inspector")
        await ui.press("s")
        await ui.see(QUESTION)
        await ui.press(*"sequence", "enter")
        await ui.see("[[calls]]")

        await ui.press("ctrl+s")
        await ui.see("has a case of this name")
        await ui.press("ctrl+s")
        await ui.see("Saved.")
        notice = read_notice(ui)

    [case] = read_saved(world)
    assert f"Its tools are frozen in {case['request']}." in notice
    assert case["calls"] == [{"tool": "get_order", "arguments": {"id": "A1"}, "result": "left"}]
    assert (world.folder / case["request"]).is_file()


@pytest.mark.parametrize(
    ("expected", "is_repeat"),
    [(None, True), ('tool = "lab.send"', True), ('tool = "lab.send"\narguments.to = "bo"', False)],
)
async def test_another_call_that_the_faulty_one_meets_gets_a_warning(world, expected, is_repeat):
    async with driven(world, size=(80, 24), deny=("lab.send",)) as ui:
        await ui.finish_turn(asking(("lab.send", {"to": "ada"})))
        await ui.press("f2", "s")
        await ui.see(QUESTION)
        await ui.press("enter")
        await ui.see("Which tool")
        await ui.press(*"lab.send", "enter")
        await ui.see("lab.send, which was denied")
        if expected is not None:
            ui.app.screen.query_one(TextBox).text = expected

        await ui.press("ctrl+s")
        await ui.see("Saved.")

        assert ("expects the very call that was denied" in read_notice(ui)) == is_repeat
