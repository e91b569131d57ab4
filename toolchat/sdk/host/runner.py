"""Calls a plugin's functions, plain or async. asyncio is imported only for a tool that needs it."""

import inspect
import threading
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

from toolchat.sdk.host.caller import StoppedError, find_caller

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


class FunctionRunner:
    """Has one loop for all async tools, so that a client made in one call works in the next.

    Plugins that have asked for a single thread get another, which runs only during their calls.
    """

    def __init__(self) -> None:
        self._loop: AbstractEventLoop | None = None
        self._main_loop: AbstractEventLoop | None = None
        self._starting = threading.Lock()

    def run(self, function: Callable[..., Any], values: dict[str, Any]) -> Any:
        """Call the function, and block until it has a result."""
        result = function(**values)
        if not inspect.iscoroutine(result):
            return result
        return self.wait(result)

    def wait(self, work: Coroutine[Any, Any, Any]) -> Any:
        """Run a coroutine, and block until it has a result."""
        caller = find_caller()
        if caller is not None and caller.needs_main_thread:
            return self._run_here(work)
        return self._run_in_loop_thread(work)

    def call_when_free(self, callback: Callable[[], None]) -> None:
        """Call back once no async tool is blocking the loop."""
        if self._loop is None:
            callback()
        else:
            self._loop.call_soon_threadsafe(callback)

    def _run_here(self, work: Coroutine[Any, Any, Any]) -> Any:
        import asyncio

        if self._main_loop is None:
            self._main_loop = asyncio.new_event_loop()
        task = self._main_loop.create_task(_contain_exit(work))
        try:
            return self._main_loop.run_until_complete(task)
        except StoppedError:
            task.cancel()
            self._main_loop.run_until_complete(task)
            raise

    def _run_in_loop_thread(self, work: Coroutine[Any, Any, Any]) -> Any:
        import asyncio

        with self._starting:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, daemon=True).start()
        unwound = threading.Event()
        future = asyncio.run_coroutine_threadsafe(_contain_exit(work, unwound.set), self._loop)
        caller = find_caller()
        if caller is not None:
            caller.cancel_task = future.cancel
        try:
            error = future.exception()
        finally:
            # A cancelled future is done at once, while its task has yet to clean up.
            unwound.wait()
        if error is not None:
            raise error  # `result` would add its own frames to the traceback.
        return future.result()


async def _contain_exit(
    work: Coroutine[Any, Any, Any],
    on_end: Callable[[], None] = lambda: None,
) -> Any:
    try:
        return await work
    except (SystemExit, KeyboardInterrupt) as error:  # Either would stop the shared loop.
        raise RuntimeError(f"the tool raised {error!r}") from error
    finally:
        on_end()
