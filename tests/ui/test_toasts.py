from tests.support.pilot import driven


async def test_a_toast_keeps_clear_of_the_draft_and_the_keys(world):
    async with driven(world, size=(80, 24)) as ui:
        ui.app.notify("Something has happened.")
        await ui.see("Something has happened.")

        assert ui.app.screen.query_one("Toast").region.bottom < 12
