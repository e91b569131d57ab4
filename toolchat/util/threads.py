"""Runs blocking work off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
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


def start_daemon(work: Callable[[], Result]) -> Future[Result]:
    """Start work that may hang. Unlike an executor's, its thread does not hold up the exit."""
    future: Future[Result] = Future()
    # From now on, one who gives up waiting cannot cancel it for the others.
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
