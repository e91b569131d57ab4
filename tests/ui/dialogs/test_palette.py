from tests.support.pilot import driven
from tests.support.waiting import until


async def test_the_palette_finds_a_command_by_its_summary(world):
    async with driven(world) as ui:
        await ui.press("ctrl+p", *"spend")
        await ui.see("See or raise how much a turn may spend")

        await ui.press("enter")

        await ui.see("16 calls a turn")


async def test_ctrl_c_closes_the_palette(world):
    async with driven(world) as ui:
        await ui.press("ctrl+p")
        await ui.see("/sessions")

        await ui.press("ctrl+c")

        assert ui.app.screen is ui.screen


async def test_a_burst_of_enters_runs_one_command(world):
    async with driven(world) as ui:
        await ui.press("ctrl+p", *"/theme")

        ui.press_at_once("enter", "enter")
        await until(lambda: ui.app.screen is ui.screen)
        await ui.wait_until_idle()

        assert ui.app.theme == "light"
