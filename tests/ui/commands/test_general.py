import pytest

from tests.support.pilot import driven, make_app
from tests.support.server import answer, delta
from tests.support.waiting import until
from toolchat.ui.commands import general

ONE_BLOCK = "Look:\n\n```py\nx = 1\n```\n\nDone"
TWO_BLOCKS = f"```py\nw = 0\n```\n\n{ONE_BLOCK}"


async def get_answer(world, ui, text):
    world.server.play(answer(text))
    await ui.say("go")
    await ui.see("Done")
    await ui.wait_until_idle()


@pytest.mark.parametrize(("line", "copied"), [("/copy", ONE_BLOCK), ("/copy CODE", "x = 1\n")])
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


async def test_copy_says_when_there_is_no_answer(world):
    async with driven(world) as ui:
        await ui.say("/copy")

        await ui.see("There is no answer to copy.")


async def test_copy_says_when_the_answer_has_no_code(world):
    async with driven(world) as ui:
        await get_answer(world, ui, "Done")

        await ui.say("/copy code")

        await ui.see("There is no code block")


async def test_reasoning_is_folded_until_it_is_asked_for(world):
    world.server.play([delta(reasoning_content="hidden thought"), *answer("Done")])
    async with driven(world) as ui:
        await ui.say("go")
        await ui.see("Done")
        assert "hidden thought" not in ui.text

        await ui.say("/reasoning")

        await ui.see("hidden thought")


@pytest.mark.parametrize(("word", "is_open"), [("ON", True), ("off", False), ("default", False)])
async def test_reasoning_with_an_argument_does_not_toggle(world, word, is_open):
    async with driven(world) as ui:
        await ui.say("/reasoning on")

        await ui.say(f"/reasoning {word}")
        await ui.wait_until_idle()

        assert ui.screen.transcript.are_folds_open == is_open


@pytest.mark.parametrize(
    ("lines", "theme"),
    [
        (["/theme"], "light"),
        (["/theme DARK"], "dark"),
        (["/theme light", "/theme light"], "light"),
        (["/theme light", "/theme default"], "dark"),
    ],
)
async def test_the_theme_holds_now_and_at_the_next_start(world, lines, theme):
    async with driven(world) as ui:
        for line in lines:
            await ui.say(line)
        await ui.wait_until_idle()
        assert ui.app.theme == theme

    assert make_app(world).theme == theme
    assert not world.folders.config_file.exists()


async def test_the_editor_starts_with_the_text_after_the_command(world, monkeypatch):
    monkeypatch.setattr(general, "edit_draft", lambda _app, draft, _variables: f"{draft}, edited")
    async with driven(world) as ui:
        await ui.say("/editor Some Words")

        await until(lambda: ui.composer.text == "Some Words, edited")


@pytest.mark.parametrize("line", ["/quit", "/EXIT"])
async def test_quitting_by_command(world, line):
    async with driven(world) as ui:
        ui.press_at_once(*line, "enter")

        await until(lambda: ui.app.return_code == 0)
