"""Keeps what the user has sent and toolchat has not acted on yet."""

import asyncio
from collections import deque
from collections.abc import Callable


class InputQueue:
    """Has two stages, and everything in the second was sent before anything in the first.

    A line waits to be read until the engine has loaded and the commands before it have acted. If
    it turns out to be a message, it then waits for the turn before it.
    """

    def __init__(self, show: Callable[[list[str]], None]) -> None:
        """`show` is given all that waits, oldest first, after every change."""
        self._show = show
        self._lines: deque[str] = deque()
        self._messages: deque[str] = deque()
        self._line_added = asyncio.Event()

    @property
    def waiting(self) -> list[str]:
        return [*self._messages, *self._lines]

    def add_line(self, text: str) -> None:
        self._lines.append(text)
        self._line_added.set()
        self._show(self.waiting)

    async def wait_for_line(self) -> None:
        while not self._lines:
            self._line_added.clear()
            await self._line_added.wait()

    def take_line(self) -> str | None:
        return self._take_first(self._lines)

    def add_message(self, text: str) -> None:
        self._messages.append(text)
        self._show(self.waiting)

    def take_message(self) -> str | None:
        return self._take_first(self._messages)

    def take_all(self) -> list[str]:
        waiting = self.waiting
        self._messages.clear()
        self._lines.clear()
        self._show([])
        return waiting

    def _take_first(self, stage: deque[str]) -> str | None:
        if not stage:
            return None
        text = stage.popleft()
        self._show(self.waiting)
        return text
