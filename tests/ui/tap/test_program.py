import os

import pytest

from tests.support.environment import KEY
from tests.support.waiting import until
from tests.ui.tap.driving import python, tapped
from toolchat.ui.tap.output import MAX_BLOCKS


async def test_output_is_masked_text_with_the_exit_status(world):
    source = """
        import os, sys
        print("[bold]key", os.environ["TOOLCHAT_API_KEY"], "\\x1b]0;title\\x07")
        sys.exit(3)
    """
    async with tapped(world, python(source)) as ui:
        await ui.see("✗ exit 3")
        await ui.see("[bold]key [masked key]")
        await ui.see("The program has ended, and nothing has arrived.")

        assert KEY not in ui.text
        assert "\x1b" not in ui.text


async def test_the_command_can_be_run_again(world):
    async with tapped(world, python("print(6 * 7)")) as ui:
        await ui.see("✓ exit 0")
        await ui.press("ctrl+n")
        await until(lambda: [row.strip() for row in ui.rows].count("42") == 2)


async def test_quitting_warns_once_and_then_stops_the_program(world):
    pid_file = world.folder / "pid"
    source = f"import os, time; print(os.getpid(), file=open({str(pid_file)!r}, 'w')); "
    async with tapped(world, python(source + "print(6 * 7); time.sleep(600)")) as ui:
        await until(lambda: "42" in [row.strip() for row in ui.rows])
        await ui.press("ctrl+q")
        await ui.see("The program is still running.")
        assert not ui.app._exit
        await ui.press("ctrl+q")
        assert ui.app._exit

    with pytest.raises(ProcessLookupError):
        os.kill(int(pid_file.read_text()), 0)


async def test_the_warning_against_quitting_ends_with_the_program(world):
    flag = world.folder / "end"
    source = f"import os, time\nwhile not os.path.exists({str(flag)!r}): time.sleep(0.02)"
    async with tapped(world, python(source)) as ui:
        await until(lambda: ui.app.tap_screen.is_program_running)
        await ui.press("ctrl+q")
        await ui.see("Quit again to stop it.")
        flag.touch()
        await ui.see("✓ exit 0")
        await ui.see_no("Quit again to stop it.")


async def test_one_key_enlarges_hides_and_shows_the_output(world):
    async with tapped(world, python("for n in range(100): print('row', n)")) as ui:
        await ui.see("row 99")
        assert "row 80" not in ui.text
        await ui.press("f4")
        await ui.see("row 80")
        await ui.press("f4")
        await ui.see_no("row 99")
        await ui.press("f4")
        await ui.see("row 99")


async def test_a_flood_is_bounded_and_leaves_a_reader_in_place(world):
    async with tapped(world) as ui:
        pane = ui.screen.output
        ui.screen.size_output("zoom")

        def flood(start, end):
            pane.add_output("".join(f"line {n}\n" for n in range(start, end)))
            pane.catch_up()

        flood(0, 100_000)
        await ui.see("line 99999")
        await ui.press("pageup", "pageup")
        top_row = ui.rows[2]
        flood(100_000, 110_000)
        await ui.pilot.pause()

        assert ui.rows[2] == top_row
        assert len(pane.blocks) <= MAX_BLOCKS + 2


async def test_a_progress_bar_keeps_one_line(world):
    async with tapped(world) as ui:
        pane = ui.screen.output
        ui.screen.size_output("show")
        for step in range(1000):
            pane.add_output(f"step {step} of 999\r")
            if step % 50 == 0:
                pane.catch_up()
        await ui.see("step 999 of 999")

        assert ui.text.count("of 999") == 1
