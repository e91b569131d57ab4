"""How a line is told to be a command, a call or a message, and the order in which lines act."""

import asyncio

import pytest

from tests.support.pilot import driven
from tests.support.server import answer, asking
from tests.support.waiting import until


async def test_a_tool_can_be_called_with_no_model(world):
    async with driven(world) as ui:
        await ui.say('/lab.echo {"text": "typed"}')

        await ui.see("✓ lab.echo")
    assert world.server.bodies == []


async def test_an_unknown_command_returns_to_the_draft(world):
    async with driven(world) as ui:
        await ui.say("/nonsense")

        await ui.see("no command or tool")
        assert ui.composer.text == "/nonsense"


@pytest.mark.parametrize("line", ["/etc/hosts is odd", " /new"])
async def test_a_path_or_a_leading_space_makes_a_message(world, line):
    async with driven(world) as ui:
        await ui.finish_turn(message=line)

    assert world.server.last["messages"][-1]["content"] == line


async def test_a_command_with_a_wrong_argument_returns_to_the_draft(world):
    async with driven(world) as ui:
        await ui.say("/new thing")

        await ui.see("/new takes no argument.")
        assert ui.composer.text == "/new thing"


async def test_an_alias_runs_its_command(world):
    async with driven(world) as ui:
        await ui.finish_turn()
        first_session = ui.session_id

        await ui.say("/clear")

        await until(lambda: ui.session_id != first_session)


async def test_a_command_is_read_in_any_letter_case(world):
    async with driven(world) as ui:
        await ui.say("/ASK\nall")

        await ui.see("asks for all")


@pytest.mark.parametrize(
    "line",
    ["/new", "/retry", "/undo", "/add", "/editor", "/model other", "/lab.count"],
)
async def test_a_command_that_needs_the_session_is_refused_during_a_turn(world, release, line):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release)

        await ui.say(line)

        await ui.see("A turn is running.")


async def test_escape_stops_a_typed_call(world):
    async with driven(world) as ui:
        await ui.say('/lab.wait {"name": "slow"}')
        await until(lambda: world.runs)

        await ui.press("escape")

        await ui.see("cancelled")
        await ui.finish_turn()


async def test_a_message_right_behind_new_goes_to_the_new_session(world):
    async with driven(world) as ui:
        await ui.finish_turn(message="first")
        world.server.play(answer("Finished"))

        ui.press_at_once(*"/new", "enter", *"second", "enter")
        await ui.see("Finished")

    assert world.server.last["messages"][1:] == [{"role": "user", "content": "second"}]


async def test_a_message_right_behind_only_has_its_controls(world):
    world.server.play(answer("Finished"))
    async with driven(world) as ui:
        ui.press_at_once(*"/only lab.count", "enter", *"go", "enter")
        await ui.see("Finished")

    assert world.server.offered() == ["lab__count"]


async def test_a_message_right_behind_a_typed_call_waits_for_it(world):
    world.server.play(asking(("lab.echo", {"text": "second"})), answer("Finished"))
    async with driven(world) as ui:
        ui.press_at_once(*'/lab.echo {"text": "first"}', "enter", *"go", "enter")
        await ui.see("Finished")

    assert world.runs == ["echo first", "echo second"]


async def test_keys_pass_a_slow_command_and_escape_takes_back_the_line_behind_it(world):
    async with driven(world) as ui:
        ui.app._task_runner.start_action(asyncio.Event().wait)
        await ui.say("behind")
        await ui.see("queued (1): behind")

        await ui.pilot.press("escape")

        await ui.see("› behind")
    assert world.server.bodies == []


async def test_a_burst_of_enters_closes_a_dialog_once(world):
    async with driven(world) as ui:
        await ui.say("/api")
        await ui.see("responses")

        ui.press_at_once("enter", "enter")
        await until(lambda: ui.app.screen is ui.screen)
        await ui.press(*"hi")

        assert ui.composer.text == "hi"


async def test_the_palette_has_no_commands_over_another_screen(world):
    async with driven(world) as ui:
        await ui.press("ctrl+t")

        assert list(ui.app.get_system_commands(ui.app.screen)) == []
