"""A small app, with the real style sheet, in which one widget or dialog can be tried."""

from contextlib import asynccontextmanager

from tests.support.waiting import until
from toolchat.ui import theme
from toolchat.ui.keys import AnyLayoutApp


class HostApp(AnyLayoutApp):
    CSS_PATH = theme.STYLE_SHEETS

    def __init__(self, widgets):
        super().__init__()
        self.animation_level = "none"
        self._widgets = widgets

    def compose(self):
        yield from self._widgets


class Host:
    def __init__(self, pilot, messages):
        self.pilot = pilot
        self.app = pilot.app
        self.results = []
        self._messages = messages

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def rows(self):
        return [row.rstrip(" ▐") for row in self.text.split("\n")]

    def posted(self, message_type):
        # The hook sees a message again at each parent that it bubbles to.
        unique = {id(message): message for message in self._messages}
        return [message for message in unique.values() if isinstance(message, message_type)]

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.pilot.pause()

    async def see(self, text):
        try:
            await until(lambda: text in self.text)
        except AssertionError:
            raise AssertionError(f"{text!r} never appeared on:\n{self.text}") from None

    async def open(self, dialog):
        """Show a dialog. What it is dismissed with goes into `results`."""
        await self.app.push_screen(dialog, self.results.append)
        await self.pilot.pause()

    async def result(self):
        await until(lambda: self.results)
        [result] = self.results
        return result


@asynccontextmanager
async def hosting(*widgets, size=(80, 24)):
    messages = []
    async with HostApp(widgets).run_test(size=size, message_hook=messages.append) as pilot:
        await pilot.pause()
        yield Host(pilot, messages)
