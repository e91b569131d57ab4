"""What the chat screen shows while a reply comes, and afterwards."""

import pytest

from tests.support.pilot import driven
from tests.support.server import answer, asking, delta, fragment, usage
from tests.support.waiting import until
from toolchat.core import events as ev
from toolchat.core.status import ModelProgress
from toolchat.ui.render.block import Block

ROWS = answer("".join(f"row {number}\n\n" for number in range(90)))[:-1]
CODE = answer("```py\nx = 1\n```")


async def test_interleaved_arguments_grow_as_decoded_values(world, release):
    first = fragment(0, '{"text": "one\\ntwo\\nthr', "lab__echo")
    second = fragment(1, '{"text": "\\u4eac', "lab__echo")
    world.server.play([first, second, release.wait])
    async with driven(world) as ui:
        await ui.say("go")

        for text in ("index 0", "3 lines", "│ thr▌", "index 1", '"京▌'):
            await ui.see(text)


@pytest.mark.parametrize(
    ("opening", "activity"),
    [
        ([], "Waiting for the model"),
        ([delta(reasoning_content="hm")], "Reasoning"),
        ([delta(reasoning_content="hm"), delta(content="So")], "Answering"),
        ([fragment(0, "{", "lab__echo")], "Receiving lab.echo"),
    ],
)
async def test_the_status_line_says_what_is_happening(world, release, opening, activity):
    world.server.play([*opening, release.wait])
    async with driven(world) as ui:
        await ui.say("go")

        await ui.see(activity)
        await ui.see("esc stop")


async def test_the_bars_count_tokens_once_a_turn_is_over(world):
    world.server.play([*answer("Finished"), usage(1500, 100, cached=1000)])
    async with driven(world) as ui:
        await ui.say("go")

        await ui.see("context ~1.6k")
        await ui.see("1.6k tokens (1k cached)")
        await ui.see("^q quit")


async def test_the_context_is_a_share_of_a_window_that_is_known(world):
    world.configure(f'[profiles.mine]\nbase_url = "{world.server.url}"\ncontext_window = 16000')
    world.server.play([*answer("Finished"), usage(1500, 100)])
    async with driven(world, profile="mine") as ui:
        await ui.say("go")

        await ui.see("context 1.6k of 16k")


async def test_the_local_models_progress_is_shown(world):
    async with driven(world) as ui:
        ui.conversation._emit(ModelProgress("Downloading 40%"))

        await ui.see("Downloading 40%")


async def test_the_banner_stays_while_saving_fails(world):
    async with driven(world) as ui:
        ui.conversation._emit(ev.SavingChanged("the disk is [full]"))
        await ui.see("NOT SAVED, and no change will run until it is. the disk is [full]")

        ui.conversation._emit(ev.SavingChanged(""))

        await until(lambda: "NOT SAVED" not in ui.text)


async def test_a_view_that_was_scrolled_up_does_not_follow_the_stream(world, release):
    world.server.play([*ROWS, release.wait, *CODE])
    async with driven(world) as ui:
        await ui.say("go")
        await ui.see("row 89")

        await ui.press("pageup")
        release.set()
        await ui.wait_until_idle()

        assert "row 89" not in ui.text
        await ui.press("pagedown", "pagedown")
        await ui.see("x = 1")


async def test_dragging_the_mouse_copies_text_without_its_gutter(world):
    world.server.play([*ROWS, *CODE])
    async with driven(world) as ui:
        await ui.say("go")
        await ui.see("x = 1")
        await ui.wait_until_idle()
        y = next(y for y, row in enumerate(ui.text.split("\n")) if "row 89" in row)

        await ui.pilot.mouse_down(offset=(5, y))
        await ui.pilot.hover(offset=(8, y + 2))
        await ui.pilot.mouse_up(offset=(8, y + 2))

        await until(lambda: ui.app.clipboard)
        assert ui.app.clipboard == "89\n\nx = 1"


async def test_a_plugin_that_is_saved_broken_is_shown_and_the_chat_goes_on(world):
    async with driven(world, (160, 30)) as ui:
        world.plugin("late.py", "def (")

        await ui.see("late did not load")
        await ui.finish_turn(asking(("lab.echo", {"text": "hi"})))


async def test_opening_and_resizing_a_long_session_lay_out_one_screen(world, monkeypatch):
    drawn_blocks = []
    get_rows = Block.rows

    def count_drawing(block, width):
        if width != block._drawn_width:
            drawn_blocks.append(block)
        return get_rows(block, width)

    monkeypatch.setattr(Block, "rows", count_drawing)
    past = []
    for number in range(5000):
        past += [ev.TurnStarted(f"q{number}"), ev.ReplyEnded(text=f"a{number}")]
    async with driven(world) as ui:
        ui.screen.show_session(past)
        await ui.pilot.resize_terminal(90, 30)
        await ui.see("a4999")

    assert len(drawn_blocks) < 300
