import asyncio

from textual.app import App

from toolchat.ui.tasks import Refresher, TaskRunner


async def test_requests_during_a_refresh_lead_to_one_more_after_it():
    steps = []

    async def refresh():
        steps.append("start")
        if len(steps) == 1:
            refresher.request()
            refresher.request()
        await asyncio.sleep(0.01)
        steps.append("end")

    app = App()
    refresher = Refresher(TaskRunner(app, print, print), refresh)
    async with app.run_test():
        refresher.request()
        await refresher.catch_up()
        await app.workers.wait_for_complete()

    assert steps == ["start", "end", "start", "end"]
