"""The app under Textual's pilot."""

from contextlib import asynccontextmanager
from functools import partial

from textual import events

from tests.support.server import answer, delta
from tests.support.waiting import until
from toolchat.engine.workspace import Workspace
from toolchat.ui.app import ToolchatApp
from toolchat.ui.dialogs.approval import ApprovalDialog
from toolchat.ui.widgets.text_box import TextBox


class Driver:
    """Does what a user would, and waits for what they would see."""

    def __init__(self, pilot, world):
        self.pilot = pilot
        self.app = pilot.app
        self.screen = self.app.chat_screen
        self.composer = self.screen.composer
        self._world = world

    @property
    def conversation(self):
        return self.app.chat.conversation

    @property
    def session_id(self):
        return self.conversation.status.info.id

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def rows(self):
        return self.text.split("\n")

    # Waiting

    async def see(self, text):
        try:
            await until(lambda: text in self.text)
        except AssertionError:
            raise AssertionError(f"{text!r} never appeared on:\n{self.text}") from None

    async def wait_until_ready(self):
        await until(lambda: self.app.chat)
        await self.app.workspace.tools.load_all()
        await until(lambda: self.screen.header._facts.has_sandbox is not None)

    async def wait_for_actions(self):
        await until(lambda: not self.app._task_runner.is_holding_input)
        await self.pilot.pause()

    async def wait_until_idle(self):
        """Wait until nothing is running or queued, and the screen shows it."""
        await until(lambda: not self.screen.queue.waiting)
        await self.wait_for_actions()
        await until(lambda: not self.app.chat.turns.is_busy)
        self.screen.panes.paint()
        await self.pilot.pause()

    async def wait_for_approval(self):
        await until(lambda: isinstance(self.app.screen, ApprovalDialog))
        await self.wait_out_guard()

    async def wait_out_guard(self):
        """A dialog ignores its confirming key at first, in case that was already on its way."""
        await self.pilot.pause()
        await until(lambda: self.app.screen._guard.has_expired)

    # Acting

    async def press(self, *keys):
        """Press each key once the one before it has acted, however slow the machine is."""
        for key in keys:
            await self.pilot.press(key)
            if self.app._task_runner.is_holding_input:
                await self.wait_for_actions()

    def press_at_once(self, *keys):
        """Deliver keys in one burst, as when they were typed while the app was busy."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.pilot.pause()

    async def say(self, text):
        self.composer.insert(text)
        await self.pilot.press("enter")

    async def confirm(self):
        await self.wait_out_guard()
        await self.press("ctrl+y")

    def write_in_editor(self, text):
        self.app.screen.query_one(TextBox).replace_all(text)

    async def start_stalled_turn(self, release, *rest):
        """Send a message whose reply stalls until `release` is set, and then has the rest."""
        self._world.server.play([delta(content="Half an answer"), release.wait, *rest])
        await self.say("start")
        await self.see("Half an answer")

    async def finish_turn(self, *replies, message="go"):
        """Send a message, to which the server gives these replies and then an answer."""
        server = self._world.server
        text = f"Answer number {len(server.bodies)}."
        server.play(*replies, answer(text))
        await self.say(message)
        await self.see(text)
        await self.wait_until_idle()


def make_app(world, *, replay=None, **options):
    open_workspace = partial(Workspace.open, keyring=world.keyring)
    return ToolchatApp(world.settings(**options), replay=replay, open_workspace=open_workspace)


@asynccontextmanager
async def driven(world, size=(120, 36), **options):
    """Run the app, and yield its driver once the engine and the tools have loaded."""
    app = make_app(world, **options)
    async with app.run_test(size=size, notifications=True) as pilot:
        driver = Driver(pilot, world)
        await driver.wait_until_ready()
        yield driver
