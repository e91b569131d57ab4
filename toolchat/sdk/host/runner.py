"""Calls a plugin's functions, plain or async. asyncio is imported only for a tool that needs it."""

import inspect
import threading
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


class FunctionRunner:
    """Has one loop for all async tools, so that a client made in one call works in the next."""

    def __init__(self) -> None:
        self._loop: AbstractEventLoop | None = None
        self._starting = threading.Lock()

    def run(self, function: Callable[..., Any], values: dict[str, Any]) -> Any:
        """Call the function, and block until it has a result."""
        result = function(**values)
        if not inspect.iscoroutine(result):
            return result
        return self.wait(result)

    def wait(self, work: Coroutine[Any, Any, Any]) -> Any:
        """Run a coroutine, and block until it has a result."""
        import asyncio

        with self._starting:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, daemon=True).start()
        return asyncio.run_coroutine_threadsafe(_contain_exit(work), self._loop).result()

    def call_when_free(self, callback: Callable[[], None]) -> None:
        """Call back once no async tool is blocking the loop."""
        if self._loop is None:
            callback()
        else:
            self._loop.call_soon_threadsafe(callback)


async def _contain_exit(work: Coroutine[Any, Any, Any]) -> Any:
    try:
        return await work
    except (SystemExit, KeyboardInterrupt) as error:  # Either would stop the shared loop.
        raise RuntimeError(f"the tool raised {error!r}") from error
