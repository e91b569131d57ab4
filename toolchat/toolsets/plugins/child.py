"""The life of a host's process, from its start to its exit handlers."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, cast

from toolchat.core.events import Level
from toolchat.sdk.messages import HANDLER_FAILED_STATUS, NO_REQUEST, Envelope, Message, Shutdown
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.plugins.output import Output
from toolchat.util.lifetime.watcher import Watcher
from toolchat.util.platform import kill_tree
from toolchat.util.text import head_and_tail

# Exit handlers have this long, before the host is killed.
GRACE_SECONDS = 3
# A call that was abandoned has this long to unwind, so that the handlers can start.
MAX_UNWINDING_SECONDS = 0.5
MAX_NOTICE_CHARS = 2000

_STDIN = 0


class ChildProcess(asyncio.SubprocessProtocol):
    """Ends a host as gently as it allows, and tells the user what its plugins said meanwhile."""

    _transport: asyncio.SubprocessTransport

    def __init__(self, environment: ToolEnvironment) -> None:
        self._environment = environment
        self._own_plugins: list[str] = []
        """These are the names of the user's plugins in it. Shipped ones have no exit handlers."""
        self._watcher: Watcher | None = None
        self._is_usable = True
        self._exiting = asyncio.Event()
        self._ended = asyncio.Event()
        self._ending: asyncio.Task[None] | None = None
        self._last_output = Output(environment.masker)
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def is_usable(self) -> bool:
        return self._is_usable

    @property
    def has_ended(self) -> bool:
        return self._ended.is_set()

    @property
    def _name(self) -> str:
        return ", ".join(self._own_plugins)

    def watch(self) -> None:
        """Have the process end even if toolchat is killed while a tool holds the GIL."""
        if self._is_usable:
            try:
                self._watcher = Watcher.to_kill(self._transport.get_pid())
            except OSError:
                self._transport.close()
                raise

    # asyncio calls these two.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)

    def process_exited(self) -> None:
        self._is_usable = False
        self._spawn(self._clean_up())

    async def _fail_open_requests(self) -> None:
        """Settle what the process did not live to answer."""
        raise NotImplementedError

    def _send(self, request_id: int, message: Message) -> None:
        pipe = self._transport.get_pipe_transport(_STDIN)
        if isinstance(pipe, asyncio.WriteTransport) and not pipe.is_closing():
            pipe.write(Envelope(request_id, message).encode())

    async def _end(self, *, is_idle: bool) -> None:
        """End the process. That goes on even if this is cancelled."""
        self._is_usable = False
        if self._ending is None:
            self._ending = self._spawn(self._shut_down(is_idle))
        await asyncio.shield(self._ending)

    async def _shut_down(self, is_idle: bool) -> None:
        if self._transport.get_returncode() is not None:
            return
        problem = ""
        try:
            if is_idle or self._own_plugins:
                problem = await self._ask_to_exit(is_idle)
        finally:
            await self._kill()
        await self._ended.wait()
        if self._own_plugins:
            self._report_end(problem)

    async def _ask_to_exit(self, is_idle: bool) -> str:
        """Return the reason why the process has to be killed, if there is one."""
        self._send(NO_REQUEST, Shutdown())
        if not is_idle and not await wait_for_event(self._exiting, MAX_UNWINDING_SECONDS):
            return "could not be interrupted, so it was killed and no exit handler ran"
        if not await wait_for_event(self._ended, GRACE_SECONDS):
            return f"was killed, because its exit handlers did not finish in {GRACE_SECONDS} s"
        return ""

    def _report_end(self, problem: str) -> None:
        status = self._transport.get_returncode()
        if not problem and status == HANDLER_FAILED_STATUS:
            problem = "had an exit handler that failed"
        elif not problem and status != 0:
            problem = f"ended with status {status} while it was closing"

        printed = head_and_tail(self._last_output.finish(), MAX_NOTICE_CHARS)
        level: Level = "warning" if problem else "info"
        if printed:
            text = f"{self._name} {problem or 'printed this as it closed'}:\n{printed}"
            self._environment.console.notify(text, level)
        elif problem:
            self._environment.console.notify(f"{self._name} {problem}.", level)

    async def _kill(self) -> None:
        if self._transport.get_returncode() is None:
            await self._kill_tree()

    async def _kill_tree(self) -> None:
        # The kill is handed to its thread at once, and no cancellation can take it back.
        loop = asyncio.get_running_loop()
        await asyncio.shield(loop.run_in_executor(None, kill_tree, self._transport.get_pid()))

    async def _clean_up(self) -> None:
        try:
            await self._kill_tree()  # A crash leaves children in its group.
            await self._fail_open_requests()
        finally:
            if self._watcher is not None:
                self._watcher.dismiss()
            self._transport.close()
            self._exiting.set()
            self._ended.set()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        # The loop itself keeps only a weak reference to a task.
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


async def wait_for_event(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
