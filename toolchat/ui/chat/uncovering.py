"""Holds a question back while another screen covers the chat, since its keys mean other things."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from textual.app import App

from toolchat.ui.chat.screen import ChatScreen
from toolchat.ui.tasks import TaskRunner
from toolchat.util.text import visible

# Textual has no toast without a timeout.
_LASTING_TOAST_SECONDS = 7 * 24 * 60 * 60


@contextmanager
def lasting_toast(app: App[Any], text: str) -> Iterator[None]:
    app.notify(text, severity="warning", timeout=_LASTING_TOAST_SECONDS, markup=False)
    try:
        yield
    finally:
        # Only the top screen drops its toasts, and a dialog is about to cover it.
        app.clear_notifications()
        # The toast itself may still be in the app's queue.
        app.call_later(app.clear_notifications)


class Uncovering:
    """Approvals and forms share one, so that they take turns with the toast and the signal."""

    def __init__(self, screen: ChatScreen, tasks: TaskRunner) -> None:
        self._screen = screen
        self._tasks = tasks
        self._turn = asyncio.Lock()

    async def wait(self, who_waits: str) -> None:
        """Show the sentence in a toast until the chat is on top."""
        async with self._turn:
            await self._wait(f"{visible(who_waits)} Escape returns to the chat.")

    async def _wait(self, text: str) -> None:
        app = self._screen.app
        changed = asyncio.Event()
        app.screen_change_signal.subscribe(self._screen, lambda _: changed.set(), immediate=True)
        try:
            while not await self._tasks.is_on_top(self._screen):
                # Each screen gets the toast anew, since a click or another toast removes it.
                with lasting_toast(app, text):
                    await changed.wait()
                changed.clear()
        finally:
            app.screen_change_signal.unsubscribe(self._screen)
