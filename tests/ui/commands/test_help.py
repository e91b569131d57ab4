import pytest

from tests.support.pilot import driven
from toolchat.ui.commands.table import COMMANDS


async def test_the_help_has_each_command_whole_on_one_row_of_80_columns(world):
    async with driven(world, (80, 120)) as ui:
        await ui.press("f1")
        await ui.see("Call any tool with no model")

        rows = [f"/{name:<14}{command.help}" for name, command in COMMANDS.items()]
        assert [row for row in rows if row not in ui.text] == []
        assert "Quit toolchat (Ctrl+Q); also /exit" in ui.text


@pytest.mark.parametrize("name", ["parallel", "/Parallel"])
async def test_the_help_explains_one_command_with_its_choices(world, name):
    async with driven(world) as ui:
        await ui.say(f"/help {name}")

        await ui.see("/parallel [on|off|default]")
        await ui.see("one call a reply")


async def test_the_help_knows_a_command_by_its_other_name(world):
    async with driven(world) as ui:
        await ui.say("/help clear")

        await ui.see("Start a new session on a clean screen")


async def test_every_command_can_be_explained_before_a_server_is_chosen(world, first_start):
    async with driven(world, **first_start) as ui:
        await ui.see("Welcome.")
        await ui.press("escape")

        for name, command in COMMANDS.items():
            await ui.say(f"/help {name}")
            await ui.see(f"│ {command.summary}")
            await ui.press("escape")
