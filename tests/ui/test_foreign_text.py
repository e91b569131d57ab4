"""Text from elsewhere stays text in the bars and pop-ups, which Textual draws."""

from dataclasses import replace

from tests.support.pilot import driven
from toolchat.core.status import ModelProgress
from toolchat.sessions.info import SessionInfo
from toolchat.ui.screens.replay import ReplayScreen

ODD = "[b]a\x1b[2J"
SHOWN = "[b]a␛[2J"


async def test_a_notice_that_pops_up_stays_text(world):
    async with driven(world) as ui:
        await ui.press("ctrl+t")

        ui.screen.show_notice(ODD)

        await ui.see(SHOWN)


async def test_a_models_name_stays_text(world):
    async with driven(world, model=ODD) as ui:
        await ui.see(SHOWN)


async def test_the_local_models_progress_stays_text(world):
    async with driven(world) as ui:
        ui.conversation._emit(ModelProgress(ODD))

        await ui.see(SHOWN)


async def test_a_file_name_among_the_completions_stays_text(world):
    world.write("[b]b", "")
    world.write(ODD, "")
    async with driven(world) as ui:
        await ui.press("@")

        await ui.see("[b]b")
        assert "[2J" not in ui.text  # A name with a control cannot be typed, so it is not offered.


async def test_a_folders_name_in_a_heading_stays_text(world):
    folder = world.folders.home / ODD
    folder.mkdir()
    async with driven(world, workspace=folder) as ui:
        await ui.press("ctrl+o")

        await ui.see(f"Sessions   ~/{SHOWN}")


async def test_the_title_of_a_replay_stays_text(world):
    info = replace(SessionInfo.new(world.folder), title=ODD)
    async with driven(world) as ui:
        await ui.app.push_screen(ReplayScreen(info, [], ui.app.workspace.settings.limits))

        await ui.see(SHOWN)
