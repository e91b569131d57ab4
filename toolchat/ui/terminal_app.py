"""The habits of a terminal, which hold on every screen."""

import os

from textual import events
from textual._keyboard_protocol import MODIFIER_FUNCTIONAL_KEYS
from textual.binding import Binding
from textual.driver import Driver
from textual.message import Message

from toolchat.ui.driver import TerminalDriver
from toolchat.ui.keys import AnyLayoutApp
from toolchat.ui.keys_ahead import KeysAhead


class TerminalApp(AnyLayoutApp[None]):
    """Suspends on Ctrl+Z, repaints on Ctrl+L, and heeds NO_COLOR."""

    BINDINGS = [
        Binding("ctrl+z", "suspend_process", show=False, priority=True),
        Binding("ctrl+l", "repaint", show=False, priority=True),
    ]

    def __init__(self) -> None:
        self.keys_ahead = KeysAhead()
        # Only with ANSI colours does Textual use the terminal's own for NO_COLOR, and not greys.
        super().__init__(ansi_color="NO_COLOR" in os.environ)

    def get_driver_class(self) -> type[Driver]:
        return TerminalDriver

    def post_message(self, message: Message) -> bool:
        match message:
            case events.Key(is_forwarded=False) if not _is_bare_modifier(message.key):
                self.keys_ahead.add(message)
        return super().post_message(message)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key):
            if _is_bare_modifier(event.key):
                return
            self.keys_ahead.advance_to(event)
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            await self.prepare_for_input(event)
        await super().on_event(event)

    async def prepare_for_input(self, event: events.Key | events.Paste) -> None:
        """This is called for each key and paste in turn, before any binding or widget has it."""

    def action_suspend_process(self) -> None:
        if isinstance(self._driver, TerminalDriver) and self._driver.has_job_control:
            self._driver.stop_job()
            return
        self.clear_notifications()
        self.notify("There is no shell with job control to go back to.", timeout=2)

    def action_repaint(self) -> None:
        self.refresh(layout=True)


def _is_bare_modifier(key: str) -> bool:
    """Under the kitty protocol, pressing Ctrl or Shift is a key of its own."""
    return key.rpartition("+")[2] in MODIFIER_FUNCTIONAL_KEYS
