"""Runs blocking work off the event loop."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

Result = TypeVar("Result")


async def finish_in_thread(work: Callable[[], Result]) -> Result:
    """Run `work` in a thread, and hold up a cancellation until it has ended.

    A thread cannot be stopped, so whatever cleans up after a plain `to_thread` would race with it.
    """
    future = asyncio.get_running_loop().run_in_executor(None, work)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        outcome = asyncio.gather(future, return_exceptions=True)
        while not outcome.done():
            with suppress(asyncio.CancelledError):  # The task may be cancelled again.
                await asyncio.wait([outcome])
        raise
