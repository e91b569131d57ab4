"""The keys that have been pressed, but not yet acted on."""

import asyncio
from collections import deque
from collections.abc import Callable

from textual.events import Key


class KeysAhead:
    """Lets the meaning of a key depend on those that follow it."""

    def __init__(self) -> None:
        self._keys: deque[Key] = deque()
        self._added = asyncio.Event()

    def add(self, key: Key) -> None:
        self._keys.append(key)
        self._added.set()

    def advance_to(self, key: Key) -> None:
        """Call this when a key's turn has come."""
        if key in self._keys:
            while self._keys.popleft() is not key:
                pass

    async def find(self, is_wanted: Callable[[Key], bool], pause_seconds: float) -> Key | None:
        """Return the first key that is wanted, or None if there is a pause before it."""
        while True:
            key = next(filter(is_wanted, self._keys), None)
            if key is not None or not pause_seconds:
                return key
            self._added.clear()
            try:
                await asyncio.wait_for(self._added.wait(), pause_seconds)
            except TimeoutError:
                return None
