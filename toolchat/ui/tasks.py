"""Runs the UI's asynchronous work in Textual's workers, and keeps the user's input in order."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any, TypeVar, TypeVarTuple

from textual.app import App
from textual.screen import Screen
from textual.worker import Worker

from toolchat.core.errors import ToolchatError
from toolchat.core.events import Level

# Keys wait this long for an action. One that takes longer, as on a locked store, lets them pass.
MAX_KEY_HOLD_SECONDS = 0.5
# Keys that gave up on a screen while it loaded would be typed into the draft, and sent.
MAX_LOADING_HOLD_SECONDS = 5

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")


class TaskRunner:
    """Starts work that outlives the screen that asked for it, and tells the user if it fails.

    An action is work that the user has asked for, such as a command. Later input waits while an
    action reads or writes, so that it meets the screen and the session that the action leads to.
    """

    def __init__(
        self,
        app: App[Any],
        show_hint: Callable[[str, Level], None],
        report_fault: Callable[[BaseException], None],
    ) -> None:
        """An expected failure becomes a hint, and any other is reported as toolchat's own fault."""
        self._app = app
        self._show_hint = show_hint
        self._report_fault = report_fault
        self._hold_count = 0
        self._keys_held_until = 0.0
        self._released = asyncio.Event()
        self._top_screen = asyncio.Lock()

    def start(
        self,
        work: Callable[[*Arguments], Awaitable[Result]],
        *arguments: *Arguments,
    ) -> Worker[Result | None]:
        """Start work that no input waits for. If it fails, its result is None."""
        reporting = partial(self._run_reporting, lambda: work(*arguments))
        return self._app.run_worker(reporting)

    async def _run_reporting(self, work: Callable[[], Awaitable[Result]]) -> Result | None:
        try:
            return await work()
        except (ToolchatError, OSError) as error:
            self._show_hint(str(error), "error")
        except Exception as error:
            self._report_fault(error)
        return None

    def start_action(
        self,
        action: Callable[[*Arguments], Awaitable[None]],
        *arguments: *Arguments,
    ) -> None:
        async def run() -> None:
            try:
                await action(*arguments)
            finally:
                self._release_input()

        self._hold_input()
        self.start(run)

    async def preload(self, module: str) -> None:
        """Import a module in a thread, so that an action's import statement holds up no frame."""
        self._keys_held_until = time.monotonic() + MAX_LOADING_HOLD_SECONDS
        try:
            await asyncio.to_thread(import_module, module)
        finally:
            self._keys_held_until = time.monotonic() + MAX_KEY_HOLD_SECONDS

    async def show(self, screen: Screen[Result]) -> Result | None:
        """Show a screen from an action, and return what it is dismissed with."""
        with self.accepting_input():
            async with self._top_screen:
                result = self._push(screen)
            return await result

    async def interrupt_with(self, screen: Screen[Result]) -> Result | None:
        """Show a question that a turn waits for, and return what it is dismissed with.

        No action's screen covers it, and it closes if the turn is stopped.
        """
        async with self._top_screen:
            try:
                return await self._push(screen)
            except asyncio.CancelledError:
                if self._app.is_running:
                    self._close(screen)
                raise

    def _close(self, screen: Screen[Any]) -> None:
        """Close a screen, and first those that it has opened, such as a form."""
        stack = self._app.screen_stack
        if screen in stack:
            for each in reversed(stack[stack.index(screen) :]):
                each.dismiss()

    @property
    def has_question(self) -> bool:
        """A question is open, and any other screen has to wait for its answer."""
        return self._top_screen.locked()

    async def is_on_top(self, screen: Screen[Any]) -> bool:
        """Tell whether a screen is on top, once those that waited behind a question have opened."""
        async with self._top_screen:
            return screen.is_active

    def _push(self, screen: Screen[Result]) -> Awaitable[Result | None]:
        # A callback would be sent to whichever screen began the work, and that may be gone by then.
        return asyncio.shield(self._app.push_screen(screen, wait_for_dismiss=True))

    @contextmanager
    def accepting_input(self) -> Iterator[None]:
        """Let input pass while an action waits for the user, or for something that takes long."""
        self._release_input()
        try:
            yield
        finally:
            self._hold_input()

    @property
    def is_holding_input(self) -> bool:
        return self._hold_count > 0

    async def wait_for_actions(self) -> None:
        """Wait until every action has ended or accepts input."""
        while self.is_holding_input:
            await self._released.wait()

    async def hold_key(self) -> None:
        """Wait for the actions, but not for so long that the app would seem frozen."""
        while self.is_holding_input and time.monotonic() < self._keys_held_until:
            # The deadline moves when a screen has loaded.
            seconds = min(self._keys_held_until - time.monotonic(), MAX_KEY_HOLD_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(self.wait_for_actions(), seconds)

    def _hold_input(self) -> None:
        if not self.is_holding_input:
            self._keys_held_until = time.monotonic() + MAX_KEY_HOLD_SECONDS
            self._released.clear()
        self._hold_count += 1

    def _release_input(self) -> None:
        self._hold_count -= 1
        if not self.is_holding_input:
            self._released.set()


class Refresher:
    """Runs one refresh at a time, so that an earlier result never replaces a later one.

    However many requests come during a refresh, they lead to one more.
    """

    def __init__(self, tasks: TaskRunner, refresh: Callable[[], Awaitable[None]]) -> None:
        self._tasks = tasks
        self._refresh = refresh
        self._is_requested = False
        self._refreshing = asyncio.Lock()

    def request(self) -> None:
        if not self._is_requested:
            self._is_requested = True
            self._tasks.start(self.catch_up)

    async def catch_up(self) -> None:
        """Wait until every request so far has been met."""
        async with self._refreshing:
            if self._is_requested:
                self._is_requested = False
                await self._refresh()
