"""One host process, seen from toolchat: requests go out, replies and printed output come in."""

import asyncio
import itertools
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from toolchat.core.errors import CallError
from toolchat.sdk.protocol import (
    Envelope,
    Failure,
    Message,
    Progress,
    Reply,
    Request,
    SecretFound,
    SecretWanted,
    Shutdown,
)
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.util.lifetime.watcher import Watcher
from toolchat.util.platform import kill_tree, python_module_command
from toolchat.util.text import repair_surrogates

MAX_PRINTED_BYTES = 20_000
# An idle host has this long to exit by itself, before it is killed.
MAX_SHUTDOWN_SECONDS = 2
# The last words of a process that has ended may still be in the pipes.
LAST_WORDS_SECONDS = 0.02

_STDIN = 0
_STDERR = 2

ReplyT = TypeVar("ReplyT", bound=Reply)


class HostEndedError(CallError):
    """The process ended before it had answered."""

    def __init__(self, message: str, debug: str = "", *, was_alone: bool) -> None:
        super().__init__(message, debug)
        self.was_alone = was_alone
        """No other request was in flight, so this one was the cause."""


def timeout_error(seconds: float, debug: str = "") -> CallError:
    return CallError(f"timed out after {seconds:g} s, and was stopped", debug)


@dataclass(frozen=True)
class Response(Generic[ReplyT]):
    reply: ReplyT
    printed: str


@dataclass
class _PendingRequest:
    outcome: asyncio.Future[Message]
    on_progress: Callable[[str], None] | None
    printed: bytes = b""

    def format_debug(self, traceback: str = "") -> str:
        text = self.printed.decode(errors="replace") + traceback
        return repair_surrogates(text.strip())


class HostProcess(asyncio.SubprocessProtocol):
    """A running host, which `start` makes.

    It serves until it crashes, or until a request times out or is cancelled.
    """

    _transport: asyncio.SubprocessTransport

    def __init__(self, environment: ToolEnvironment) -> None:
        self._environment = environment
        self._watcher: Watcher | None = None
        self._is_usable = True
        self._ended = asyncio.Event()
        self._request_ids = itertools.count()
        self._pending: dict[int, _PendingRequest] = {}
        self._unfinished_line = bytearray()
        self._tasks: set[asyncio.Task[None]] = set()

    @classmethod
    async def start(cls, environment: ToolEnvironment) -> "HostProcess":
        try:
            _, process = await asyncio.get_running_loop().subprocess_exec(
                lambda: cls(environment),
                *python_module_command("toolchat.sdk.host"),
                cwd=environment.workspace,
                env=environment.masker.child_environment(),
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

    async def request(
        self,
        request: Request,
        reply_type: type[ReplyT],
        seconds: float,
        on_progress: Callable[[str], None] | None = None,
    ) -> Response[ReplyT]:
        """Send a request and wait for its reply. Every failure is raised as CallError."""
        if self.has_ended:
            raise HostEndedError("the plugin's process has ended", was_alone=False)

        request_id = next(self._request_ids)
        pending = _PendingRequest(asyncio.get_running_loop().create_future(), on_progress)
        self._pending[request_id] = pending
        try:
            self._send(request_id, request)
            async with asyncio.timeout(seconds):
                reply = await pending.outcome
        except TimeoutError:
            self._is_usable = False
            raise timeout_error(seconds, pending.format_debug()) from None
        except asyncio.CancelledError:
            self._is_usable = False
            raise
        finally:
            del self._pending[request_id]
            # Only a kill stops abandoned work. It waits until the calls beside it are done.
            if not self._is_usable and not self._pending:
                await self._kill()

        if isinstance(reply, Failure):
            debug = pending.format_debug(reply.traceback)
            raise CallError(repair_surrogates(reply.message), debug)
        assert isinstance(reply, reply_type)
        return Response(reply, pending.format_debug())

    async def close(self) -> None:
        """End the process and all that it started."""
        is_idle = self._is_usable and not self._pending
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
            for pending in self._pending.values():
                pending.printed = (pending.printed + data)[-MAX_PRINTED_BYTES:]
            return

        self._unfinished_line += data
        if b"\n" in data:
            lines = self._unfinished_line.split(b"\n")
            self._unfinished_line = lines.pop()
            for line in lines:
                self._receive(Envelope.decode(line))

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

    def _send(self, request_id: int, message: Message) -> None:
        pipe = self._transport.get_pipe_transport(_STDIN)
        if isinstance(pipe, asyncio.WriteTransport) and not pipe.is_closing():
            pipe.write(Envelope(request_id, message).encode())

    def _receive(self, envelope: Envelope) -> None:
        pending = self._pending.get(envelope.request_id)
        if pending is None or pending.outcome.done():
            return
        message = envelope.message
        if isinstance(message, SecretWanted):
            self._spawn(self._send_secret(envelope.request_id, message))
        elif isinstance(message, Progress):
            if pending.on_progress is not None:
                pending.on_progress(repair_surrogates(message.text))
        else:
            pending.outcome.set_result(message)

    async def _send_secret(self, request_id: int, wanted: SecretWanted) -> None:
        answer = await asyncio.to_thread(_look_up_secret, wanted, self._environment)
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
            if self._pending:
                await asyncio.sleep(LAST_WORDS_SECONDS)
        finally:
            message = f"the plugin's process ended with status {self._transport.get_returncode()}"
            unanswered = [each for each in self._pending.values() if not each.outcome.done()]
            was_alone = len(unanswered) == 1
            for pending in unanswered:
                error = HostEndedError(message, pending.format_debug(), was_alone=was_alone)
                pending.outcome.set_exception(error)
            if self._watcher is not None:
                self._watcher.dismiss()
            self._transport.close()
            self._ended.set()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        # The loop itself keeps only a weak reference to a task.
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _look_up_secret(wanted: SecretWanted, environment: ToolEnvironment) -> SecretFound | Failure:
    """Find a secret, and mask it before the tool can have it. This blocks."""
    try:
        value = environment.find_secret(wanted.namespace, wanted.name)
    except Exception as error:
        return Failure(environment.log.report(error))
    if not value:
        name = f"{wanted.namespace}.{wanted.name}"
        return Failure(f"the secret {name} is not set; run `toolchat auth set --secret {name}`")
    environment.masker.add(value)
    return SecretFound(value)
