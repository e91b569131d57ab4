"""The app under Textual's pilot."""

import asyncio
from contextlib import asynccontextmanager

from tests.support.world import until
from toolchat.ui.app import ToolchatApp
from toolchat.ui.screens.approval import Approval
from toolchat.ui.screens.dialogs import GUARD_SECONDS


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app, self.press = pilot, pilot.app, pilot.press
        self.composer, self.panes = self.app.main.composer, self.app.main.panes

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def see(self, text):
        try:
            await until(lambda: text in self.text)
        except AssertionError:
            raise AssertionError(f"{text!r} never appeared on:\n{self.text}") from None

    async def ready(self):
        await until(lambda: self.app.main.controller)
        await self.app.chat.bench.ready()

    async def say(self, text):
        self.composer.insert(text)
        await self.press("enter")

    async def idle(self):
        await until(lambda: not self.app.main.controller.busy and not self.app.main.queue)
        self.panes.paint()
        await self.pilot.pause()

    async def dialog(self):
        await until(lambda: isinstance(self.app.screen, Approval))
        await self.pilot.pause()
        await asyncio.sleep(GUARD_SECONDS + 0.1)


@asynccontextmanager
async def driven(world, size=(120, 36), **options):
    async with ToolchatApp(*world.launch(**options)).run_test(size=size) as pilot:
        driver = Driver(pilot)
        await driver.ready()
        yield driver
