"""Working with a call in the chat, by its keys and by commands."""

import pytest

from tests.support.pilot import driven
from tests.support.server import answer, asking
from tests.support.waiting import until
from toolchat.ui.dialogs.pager import Pager
from toolchat.ui.inspector.screen import Inspector

ECHOES = asking(("lab.echo", {"text": "one\ntwo"}), ("lab.echo", {"text": "ab", "times": 2}))
SEND = asking(("lab.send", {"to": "ada"}))


async def test_enter_opens_the_whole_result_in_the_pager(world):
    world.write("long.py", "".join(f"x{number} = 1\n" for number in range(200)))
    async with driven(world, shipped=True) as ui:
        await ui.finish_turn(asking(("fs.read", {"path": "long.py"})))

        await ui.press("tab", "enter", "end")

        await ui.see("x199 = 1")
        assert isinstance(ui.app.screen, Pager)


async def test_the_pager_follows_a_running_call_to_its_result(world):
    wait_for = "until [ -e {} ]; do sleep .05; done".format
    command = f"{wait_for('a')}; seq 90; {wait_for('b')}; echo end"
    world.server.play(asking(("shell.run", {"command": command})), answer("Done."))
    async with driven(world, shipped=True, allow=("shell.run",)) as ui:
        await ui.say("go")
        await ui.see("running")
        await ui.press("tab", "enter")
        await ui.see("No output yet.")

        world.write("a", "")
        await ui.see("\n 90")
        world.write("b", "")
        await ui.see("Result  Arguments")
        await ui.press("G")
        await ui.see("\n end")


async def test_a_stopped_command_keeps_the_end_of_its_output(world):
    world.server.play(asking(("shell.run", {"command": "seq 5000; sleep 60"})))
    async with driven(world, shipped=True, allow=("shell.run",)) as ui:
        await ui.say("go")
        await ui.see("4999")
        await ui.press("escape")
        await ui.wait_until_idle()

        await ui.press("tab")

        await ui.see("4999")
        ended = ui.screen.panes.calls.selected.call.ended
        assert "earlier lines not kept]" in ended.debug
        assert "4999" not in ended.shown


async def test_a_double_click_opens_the_pager(world):
    async with driven(world) as ui:
        await ui.finish_turn(ECHOES)
        y = next(y for y, row in enumerate(ui.text.split("\n")) if "lab.echo one two" in row[:40])

        await ui.pilot.click(offset=(10, y), times=2)

        await ui.see("Result  Arguments")
        assert isinstance(ui.app.screen, Pager)


async def test_an_edit_opens_on_its_diff_and_keeps_it_after_a_resume(world):
    world.write("a.py", "x = 1\n")
    edit = asking(("fs.edit", {"path": "a.py", "old": "1", "new": "2"}))
    async with driven(world, shipped=True, allow=("fs.edit",)) as ui:
        await ui.finish_turn(edit)
    async with driven(world, shipped=True, continue_latest=True) as ui:
        await ui.see("fs.edit a.py  +1 −1")

        await ui.press("tab")
        await ui.see("1 + x = 2")
        await ui.press("enter")
        await ui.see("Diff  Result  Arguments")
        await ui.see("1 + x = 2")


@pytest.mark.parametrize(
    ("keys", "copied"),
    [
        (["y"], "abab"),
        (["c"], '{"text": "ab", "times": 2}'),
        (["up", "c"], "one\ntwo"),
        (["н"], "abab"),
    ],
)
async def test_a_key_copies(world, keys, copied):
    async with driven(world) as ui:
        await ui.finish_turn(ECHOES)

        await ui.press("tab", *keys)

        assert ui.app.clipboard == copied
        assert ui.composer.text == ""


async def test_arguments_that_are_cut_off_are_copied_as_they_came(world):
    async with driven(world) as ui:
        await ui.finish_turn(asking(("lab.echo", '{"text": "a", "ti')))

        await ui.press("tab", "c")

        assert ui.app.clipboard == '{"text": "a", "ti'


async def test_the_pager_has_a_page_of_arguments(world):
    async with driven(world) as ui:
        await ui.finish_turn(ECHOES)

        await ui.press("tab", "enter", "right")

        await ui.see("times")


async def test_r_runs_a_read_again_and_selects_the_new_call(world):
    async with driven(world) as ui:
        await ui.finish_turn(ECHOES)

        await ui.press("tab", "r")

        await until(lambda: ui.screen.panes.selected_call == 3)
        assert world.runs.count("echo ab") == 2


async def test_r_asks_before_a_change_that_a_rule_allows(world):
    async with driven(world, allow=("lab.send",)) as ui:
        await ui.finish_turn(SEND)

        await ui.press("tab", "r")

        await ui.see("Approve lab.send?")
        assert world.runs == ["send ada"]


async def test_i_inspects_the_selected_call(world):
    async with driven(world) as ui:
        await ui.finish_turn(ECHOES)

        await ui.press("tab", "up", "i")

        await until(lambda: isinstance(ui.app.screen, Inspector))
        await until(lambda: ui.app.screen.rows.current.call.number == 1)


async def test_escape_in_the_panel_leaves_the_turn_running(world, release):
    async with driven(world) as ui:
        await ui.finish_turn(ECHOES)
        await ui.start_stalled_turn(release)

        await ui.press("tab", "escape")

        await until(lambda: ui.composer.has_focus)
        assert ui.app.chat.turns.is_busy


async def test_call_selects_by_number(world):
    async with driven(world) as ui:
        await ui.finish_turn(ECHOES)

        await ui.say("/call 1")

        await until(lambda: ui.screen.panes.selected_call == 1)


@pytest.mark.parametrize(("line", "copied"), [("/call 1 COPY", "one\ntwo"), ("/call copy", "abab")])
async def test_call_acts_on_the_named_or_the_latest_call(world, line, copied):
    async with driven(world) as ui:
        await ui.finish_turn(ECHOES)

        await ui.say(line)

        await until(lambda: ui.app.clipboard == copied)


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("/call 9", "There is no call '9'"),
        ("/call 1 eat", "/call takes open, copy, run, inspect or why"),
        ("/panel 5%", "/panel takes a size of 20% to 80%"),
    ],
)
async def test_a_wrong_argument_is_explained(world, line, error):
    async with driven(world) as ui:
        await ui.finish_turn(ECHOES)

        await ui.say(line)

        await ui.see(error)


async def test_f5_hides_the_panel_until_it_is_pressed_again(world):
    async with driven(world) as ui:
        await ui.finish_turn(ECHOES)

        await ui.press("f5")
        await ui.finish_turn(asking(("lab.count", {})))
        assert "Turn 1" not in ui.text
        await ui.press("f5")
        await ui.see("Turn 2")


async def test_hiding_the_panel_that_has_the_focus_returns_to_the_composer(world):
    async with driven(world) as ui:
        await ui.finish_turn(ECHOES)

        await ui.press("tab", "f5")

        await until(lambda: ui.composer.has_focus)


@pytest.mark.parametrize(
    ("lines", "width"),
    [(["/panel 60%"], 72), (["/panel Zoom"], 120), (["/panel 25", "/panel default"], 54)],
)
async def test_panel_takes_a_size(world, lines, width):
    async with driven(world) as ui:
        await ui.finish_turn(ECHOES)

        for line in lines:
            await ui.say(line)
            await ui.wait_until_idle()

        assert ui.screen.panes.calls.outer_size.width == width


async def test_find_jumps_to_an_earlier_message(world):
    async with driven(world) as ui:
        await ui.finish_turn(message="the needle")
        for _ in range(10):
            await ui.finish_turn(message="hay\nhay")
        assert "the needle" not in ui.text

        await ui.say("/find needle")

        await ui.see("the needle")
