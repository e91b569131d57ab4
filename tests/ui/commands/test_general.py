import pytest

from tests.support.pilot import driven
from tests.support.server import answer, delta
from tests.support.waiting import until

ONE_BLOCK = "Look:\n\n```py\nx = 1\n```\n\nDone"
TWO_BLOCKS = f"```py\nw = 0\n```\n\n{ONE_BLOCK}"


async def get_answer(world, ui, text):
    world.server.play(answer(text))
    await ui.say("go")
    await ui.see("Done")
    await ui.wait_until_idle()


async def test_help_lists_each_command_with_its_key(world):
    async with driven(world) as ui:
        await ui.press("f1")

        await ui.see("/sessions    Search, resume, rename or delete sessions (Ctrl+O)")


@pytest.mark.parametrize(("line", "copied"), [("/copy", ONE_BLOCK), ("/copy code", "x = 1\n")])
async def test_copy_takes_the_last_answer_or_its_code(world, line, copied):
    async with driven(world) as ui:
        await get_answer(world, ui, ONE_BLOCK)

        await ui.say(line)

        await until(lambda: ui.app.clipboard)
        assert ui.app.clipboard == copied


async def test_copy_asks_which_of_several_code_blocks(world):
    async with driven(world) as ui:
        await get_answer(world, ui, TWO_BLOCKS)
        await ui.say("/copy code")
        await ui.see("Copy which?")

        await ui.press("down", "enter")

        await until(lambda: ui.app.clipboard)
        assert ui.app.clipboard == "x = 1\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [("/copy", "There is no answer to copy."), ("/copy code", "There is no code block")],
)
async def test_copy_says_when_there_is_nothing_to_copy(world, line, message):
    async with driven(world) as ui:
        await ui.say(line)

        await ui.see(message)


async def test_reasoning_is_folded_until_it_is_asked_for(world):
    world.server.play([delta(reasoning_content="hidden thought"), *answer("Done")])
    async with driven(world) as ui:
        await ui.say("go")
        await ui.see("Done")
        assert "hidden thought" not in ui.text

        await ui.say("/reasoning")

        await ui.see("hidden thought")
