from contextlib import asynccontextmanager

from tests.support.pilot import Driver, driven, make_app
from tests.support.waiting import until
from tests.ui.screens.stored import read_footer
from toolchat.core import events as ev
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.replay import TimedEvent
from toolchat.ui.screens.replay import ReplayScreen

ECHO = ("lab.echo", {"text": "[/odd] teapot"})
HOUR = 3600


@asynccontextmanager
async def replaying_slowly(world):
    events = [ev.ToolsLoaded([]), ev.TurnStarted("first"), ev.TurnStarted("second")]
    timed = [TimedEvent(HOUR, event) for event in events]
    async with driven(world) as ui:
        limits = ui.app.workspace.settings.limits
        await ui.app.push_screen(ReplayScreen(SessionInfo.new(world.folder), timed, limits))
        yield ui


async def test_a_replay_sends_and_runs_nothing(world, record_session):
    await record_session(ECHO)
    async with driven(world) as ui:
        await ui.press("ctrl+o", "f5")

        await ui.see("ended")
        await ui.see("✓ lab.echo [/odd] teapot")

    assert len(world.server.bodies) == 2
    assert len(world.runs) == 1


async def test_an_app_that_was_started_for_a_replay_ends_with_it(world, record_session):
    info = await record_session(ECHO)
    app = make_app(world, replay=info.id)
    async with app.run_test(size=(120, 36)) as pilot:
        await Driver(pilot, world).see("✓ lab.echo [/odd] teapot")

        await pilot.press("escape")

        await until(lambda: app.return_code == 0)


async def test_a_step_pauses_and_passes_what_is_not_shown(world):
    async with replaying_slowly(world) as ui:
        await ui.press("right")

        await ui.see("› first")
        await ui.see("2/3   paused")


async def test_space_pauses_and_plays_on(world):
    async with replaying_slowly(world) as ui:
        await ui.press("space")
        await ui.see("paused")

        await ui.press("space")
        await ui.see("playing ×1")


async def test_the_speed_doubles_and_starts_over(world):
    async with replaying_slowly(world) as ui:
        for speed in (2, 4, 8, 16, 1):
            await ui.press("f")
            await ui.see(f"playing ×{speed} ")


async def test_end_skips_to_the_end(world):
    async with replaying_slowly(world) as ui:
        await ui.press("end")

        await ui.see("3/3   ended")


async def test_a_call_of_a_replay_can_be_selected_and_copied(world, record_session):
    await record_session(ECHO)
    async with driven(world) as ui:
        await ui.press("ctrl+o", "f5")
        await ui.see("ended")
        assert "pause" not in ui.text

        await ui.press("tab", "y")
        assert ui.app.clipboard == "[/odd] teapot"

        await ui.press("escape")
        await ui.see("tab calls")


async def test_the_letters_of_a_search_do_not_reach_the_player(world):
    async with replaying_slowly(world) as ui:
        await ui.press("right", "/", *"fir")
        await ui.see("1 of 1")
        await ui.see("esc close  ↑↓ next match")
        assert "space" not in read_footer(ui)

        await ui.press("escape", "space")

        await ui.see("playing ×1 ")
