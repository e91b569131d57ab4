"""One host process, seen from toolchat: requests go out, replies and printed output come in."""

import asyncio
import itertools
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from toolchat.core.errors import CallError
from toolchat.core.toolset import ProgressHandler, UrlCheck
from toolchat.sdk.protocol import (
    Envelope,
    Failure,
    Imported,
    Message,
    Ping,
    Progress,
    Question,
    Reply,
    Request,
    SecretWanted,
    Shutdown,
    Started,
    UrlWanted,
)
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.errors import DisturbedError
from toolchat.toolsets.plugins.folder import Plugin
from toolchat.toolsets.plugins.launch import prepare_launch
from toolchat.toolsets.plugins.questions import answer_question
from toolchat.toolsets.plugins.reader import FloodError, MessageReader
from toolchat.toolsets.plugins.replies import to_text
from toolchat.toolsets.plugins.requests import (
    OpenRequest,
    blame_in_stalled_host,
    blame_in_working_host,
)
from toolchat.util.lifetime.watcher import Watcher
from toolchat.util.platform import kill_tree, read_thread_times

MAX_PRINTED_BYTES = 20_000
# An idle host has this long to exit by itself, before it is killed.
MAX_SHUTDOWN_SECONDS = 2
# The last words of a process that has ended may still be in the pipes.
LAST_WORDS_SECONDS = 0.02
# A host that takes longer to answer a ping has stalled.
MAX_PING_SECONDS = 0.5

_STDIN = 0
_STDERR = 2

ReplyT = TypeVar("ReplyT", bound=Reply)
ImportHandler = Callable[[Imported], None]


@dataclass(frozen=True)
class Response(Generic[ReplyT]):
    reply: ReplyT
    printed: str


class HostProcess(asyncio.SubprocessProtocol):
    """A running host, which `start` makes.

    It serves until it crashes, or until a request times out or is cancelled.
    """

    _transport: asyncio.SubprocessTransport

    def __init__(self, environment: ToolEnvironment, on_import: ImportHandler) -> None:
        self._environment = environment
        self._on_import = on_import
        self._watcher: Watcher | None = None
        self._plugins: dict[str, Plugin] = {}
        self._is_usable = True
        self._ended = asyncio.Event()
        self._request_ids = itertools.count()
        self._open: dict[int, OpenRequest] = {}
        self._awaited: set[OpenRequest] = set()
        self._pings: dict[int, asyncio.Event] = {}
        self._reader = MessageReader()
        self._flood: FloodError | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    @classmethod
    async def start(cls, environment: ToolEnvironment, on_import: ImportHandler) -> "HostProcess":
        launch = await prepare_launch(environment)
        try:
            _, process = await asyncio.get_running_loop().subprocess_exec(
                lambda: cls(environment, on_import),
                *launch.command,
                cwd=environment.workspace,
                env=launch.variables,
                start_new_session=True,  # It has no terminal to read from or to paint on.
            )
            process.watch()
        except OSError as error:
            raise CallError(f"the plugin's process could not start: {error}") from None
        return process

    @property
    def is_usable(self) -> bool:
        return self._is_usable

    @property
    def has_ended(self) -> bool:
        return self._ended.is_set()

    def note_plugin(self, plugin: Plugin) -> None:
        """Call this before asking the process to load the plugin."""
        self._plugins[plugin.name] = plugin

    async def request(
        self,
        request: Request,
        reply_type: type[ReplyT],
        seconds: float,
        *,
        can_repeat: bool = True,
        on_progress: ProgressHandler | None = None,
        check_url: UrlCheck | None = None,
        on_output: Callable[[str], None] | None = None,
    ) -> Response[ReplyT]:
        """Send a request and wait for its reply. Every failure is raised as CallError.

        It is a DisturbedError if another request may be the cause. One that can be repeated gets
        that before its time is up, if the process is found to be stuck.
        """
        if self.has_ended:
            raise DisturbedError("the plugin's process has ended")

        opened = OpenRequest(
            outcome=asyncio.get_running_loop().create_future(),
            seconds=seconds,
            can_repeat=can_repeat,
            on_progress=on_progress,
            check_url=check_url,
        )
        outcome = await self._exchange(request, opened)
        if isinstance(outcome, CallError):
            raise outcome
        if isinstance(outcome, Failure):
            debug = opened.format_debug(to_text(outcome.traceback))
            raise CallError(to_text(outcome.message), debug, to_text(outcome.outcome))
        if not isinstance(outcome, reply_type):
            raise CallError("the plugin sent a reply of the wrong kind", opened.format_debug())
        return Response(outcome, opened.format_debug())

    async def close(self) -> None:
        """End the process and all that it started."""
        is_idle = self._is_usable and not self._open
        self._is_usable = False
        try:
            if is_idle:
                self._send(next(self._request_ids), Shutdown())
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._ended.wait(), MAX_SHUTDOWN_SECONDS)
        finally:
            await self._kill()
        await self._ended.wait()

    # asyncio calls these three.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == _STDERR:
            # There is no telling which request printed it.
            for opened in self._awaited:
                opened.printed = (opened.printed + data)[-MAX_PRINTED_BYTES:]
        elif self._flood is None:
            try:
                for envelope in self._reader.feed(data):
                    self._receive(envelope)
            except FloodError as flood:
                self._flood = flood
                self._is_usable = False
                self._spawn(self._kill())

    def process_exited(self) -> None:
        self._is_usable = False
        self._spawn(self._clean_up())

    def watch(self) -> None:
        """Have the process end even if toolchat is killed while a tool holds the GIL."""
        if self._is_usable:
            try:
                self._watcher = Watcher.to_kill(self._transport.get_pid())
            except OSError:
                self._transport.close()
                raise

    async def _exchange(self, request: Request, opened: OpenRequest) -> Message | CallError:
        request_id = next(self._request_ids)
        self._send(request_id, request)
        self._open[request_id] = opened
        self._awaited.add(opened)
        try:
            opened.start_clock()
            await opened.wait()
            if not opened.outcome.done():
                self._is_usable = False
                await self._find_blame(opened)
            return opened.outcome.result()
        except asyncio.CancelledError:
            self._is_usable = False
            opened.outcome.cancel()
            raise
        finally:
            self._awaited.remove(opened)
            # Only a kill stops abandoned work. It waits until the calls beside it are done.
            if not self._is_usable and not self._awaited:
                await self._kill()

    async def _find_blame(self, late: OpenRequest) -> None:
        """Settle a request whose time is up, without charging it with another's fault."""
        if len(self._open) == 1:
            blame_in_working_host(late, [late])
            return
        pid = self._transport.get_pid()
        before = await asyncio.to_thread(read_thread_times, pid)
        if await self._answers_ping():
            blame_in_working_host(late, list(self._open.values()))
            return
        after = await asyncio.to_thread(read_thread_times, pid)
        used = {thread: seconds - before.get(thread, 0) for thread, seconds in after.items()}
        blame_in_stalled_host(late, list(self._open.values()), used)

    async def _answers_ping(self) -> bool:
        request_id = next(self._request_ids)
        answered = asyncio.Event()
        self._pings[request_id] = answered
        self._send(request_id, Ping())
        with suppress(TimeoutError):
            await asyncio.wait_for(answered.wait(), MAX_PING_SECONDS)
        return answered.is_set()

    def _send(self, request_id: int, message: Message) -> None:
        pipe = self._transport.get_pipe_transport(_STDIN)
        if isinstance(pipe, asyncio.WriteTransport) and not pipe.is_closing():
            pipe.write(Envelope(request_id, message).encode())

    def _receive(self, envelope: Envelope) -> None:
        if isinstance(envelope.message, Imported):
            self._on_import(envelope.message)
            return
        request_id = envelope.request_id
        if request_id in self._pings:
            self._pings.pop(request_id).set()
        opened = self._open.get(request_id)
        if opened is None:
            return
        match envelope.message:
            case Started() as started:
                opened.note_start(started)
            case SecretWanted() | UrlWanted() as question:
                if not opened.outcome.done():
                    self._spawn(self._answer(request_id, question, opened))
            case Progress() as progress:
                if opened.on_progress is not None and not opened.outcome.done():
                    tail = progress.shortened()
                    opened.on_progress(to_text(tail.text), tail.lines_above)
            case reply:
                del self._open[request_id]
                opened.settle(reply)

    async def _answer(self, request_id: int, question: Question, opened: OpenRequest) -> None:
        answer = await answer_question(
            question, self._environment, opened.check_url, opened.on_progress
        )
        self._send(request_id, answer)

    async def _kill(self) -> None:
        if self._transport.get_returncode() is None:
            await self._kill_tree()

    async def _kill_tree(self) -> None:
        # The kill is handed to its thread at once, and no cancellation can take it back.
        loop = asyncio.get_running_loop()
        await asyncio.shield(loop.run_in_executor(None, kill_tree, self._transport.get_pid()))

    async def _clean_up(self) -> None:
        """Fail the requests that the process did not live to answer."""
        try:
            await self._kill_tree()  # A crash leaves children in its group.
            if self._awaited:
                await asyncio.sleep(LAST_WORDS_SECONDS)
        finally:
            message = f"the plugin's process ended with status {self._transport.get_returncode()}"
            if self._flood is not None:
                message = f"the plugin's process was stopped, because it sent {self._flood}"
            error_type = CallError if len(self._open) == 1 else DisturbedError
            for opened in self._open.values():
                opened.settle(error_type(message, opened.format_debug()))
            if self._watcher is not None:
                self._watcher.dismiss()
            self._transport.close()
            self._ended.set()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        # The loop itself keeps only a weak reference to a task.
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
