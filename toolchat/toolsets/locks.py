"""A readers-writer lock, which asyncio lacks."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class SharedLock:
    """Any number of tasks can hold this together, or one task can hold it alone.

    A task that waits to hold it alone does not hold up those that come to share it. Otherwise one
    open approval dialog could stop every other conversation.
    """

    def __init__(self) -> None:
        # Those who share hold this as a group: the first acquires it, and the last releases it.
        self._lock = asyncio.Lock()
        self._joining = asyncio.Lock()
        self._sharers = 0

    @property
    def is_held(self) -> bool:
        return self._lock.locked()

    @asynccontextmanager
    async def shared(self) -> AsyncIterator[None]:
        async with self._joining:
            if self._sharers == 0:
                await self._lock.acquire()
            self._sharers += 1
        try:
            yield
        finally:
            self._sharers -= 1
            if self._sharers == 0:
                self._lock.release()

    @asynccontextmanager
    async def exclusive(self) -> AsyncIterator[None]:
        async with self._lock:
            yield
