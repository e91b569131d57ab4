"""Runs a server as a child process.

The library's own transport hides the exit status, and holds a line of any length in memory.
"""

import asyncio
import json
import signal
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
from anyio.abc import (
    ByteReceiveStream,
    ByteSendStream,
    ObjectReceiveStream,
    ObjectSendStream,
    Process,
)
from mcp.client.stdio import DEFAULT_INHERITED_ENV_VARS, get_default_environment
from mcp.os.posix.utilities import terminate_posix_process_tree
from mcp.shared.message import SessionMessage
from mcp.types import (
    PARSE_ERROR,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCResponse,
    jsonrpc_message_adapter,
)

from toolchat.config.schema import McpServer
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.mcp.errors import MAX_MESSAGE_BYTES, TOO_LONG
from toolchat.toolsets.mcp.printed import PrintedStream
from toolchat.toolsets.mcp.start_advice import check_program, find_unused_python
from toolchat.toolsets.mcp.stdin_pipe import StdinPipe
from toolchat.toolsets.mcp.traffic import ServerTraffic
from toolchat.util.platform import kept_command
from toolchat.util.text import repair_surrogates

# A server has this long to exit once a pipe has closed, and again after SIGTERM.
GRACE_SECONDS = 2
# A wrapper such as `docker run` may pass stderr on a moment after the response that followed it.
STDERR_LAG_SECONDS = 0.005
_POLL_SECONDS = 0.01
_CHUNK_BYTES = 1 << 20
# On a pipe, Python holds back what is printed, and Rich wraps a log's text at about 40 columns.
_PRINTING_VARIABLES = {"PYTHONUNBUFFERED": "1", "COLUMNS": "300"}

_Streams = tuple[ObjectReceiveStream[SessionMessage], ObjectSendStream[SessionMessage]]


class ServerProcess:
    """One run of a server's command."""

    def __init__(
        self,
        config: McpServer,
        environment: ToolEnvironment,
        traffic: ServerTraffic,
        on_stray_line: Callable[[], None],
    ) -> None:
        self.stderr = PrintedStream("stderr", traffic, environment.masker)
        self.stdout = PrintedStream("stdout", traffic, environment.masker)
        """This has the lines that were not messages."""
        self.ending = ""
        """If the server has ended the connection, this says how."""
        self.may_have_read = True
        """This is false once the server is known to have ended without reading a message."""
        self.unused_python = ""
        """This is the project's interpreter, if the command names another."""
        self._config = config
        self._environment = environment
        self._on_stray_line = on_stray_line
        self._stderr_has_ended = asyncio.Event()
        self._is_stopping = False

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[_Streams]:
        pipe = await StdinPipe.open()
        try:
            process = await self._spawn(pipe)
            async with self._follow(process, pipe) as streams:
                yield streams
        finally:
            self.may_have_read = pipe.release()

    async def _spawn(self, pipe: StdinPipe) -> Process:
        config = self._config
        environment = self._environment
        variables = {
            **_PRINTING_VARIABLES,
            **get_default_environment(),
            **_select_inherited(environment.variables),
            **environment.file_variables,
            **config.env,
        }
        folder = Path(config.cwd or environment.workspace)
        await asyncio.to_thread(check_program, config.command, folder, variables)
        self.unused_python = await asyncio.to_thread(
            find_unused_python, config.command, folder, variables, environment.plugins_python
        )
        command = kept_command([config.command, *config.args])
        return await anyio.open_process(
            command, stdin=pipe.reading_end, env=variables, cwd=folder, start_new_session=True
        )

    @asynccontextmanager
    async def _follow(self, process: Process, stdin: ByteSendStream) -> AsyncIterator[_Streams]:
        deliver, incoming = anyio.create_memory_object_stream[SessionMessage]()
        outgoing, to_write = anyio.create_memory_object_stream[SessionMessage]()
        tasks = [
            asyncio.create_task(self._read_stdout(process, deliver)),
            asyncio.create_task(self._read_stderr(process)),
            asyncio.create_task(_write(stdin, to_write)),
        ]
        try:
            yield incoming, outgoing
        finally:
            self._is_stopping = True
            incoming.close()
            outgoing.close()
            try:
                await self._stop(process, stdin)
                await self._wait_for_stderr()
            finally:
                if process.returncode is None:  # A cancel has cut the stop short.
                    with suppress(ProcessLookupError):
                        process.terminate()
                for task in tasks:
                    task.cancel()
                deliver.close()
                to_write.close()
                self.stderr.finish()
                self.stdout.finish()

    async def catch_up(self) -> None:
        """Record what was written to stderr before the message that has just come."""
        await asyncio.sleep(STDERR_LAG_SECONDS)
        self.stderr.flush()

    async def _stop(self, process: Process, stdin: ByteSendStream) -> None:
        """Close the server's stdin, and use force only if that is not enough."""
        with suppress(anyio.BrokenResourceError, OSError):
            await stdin.aclose()
        if not await _has_exited(process):
            for stream in (self.stdout, self.stderr):
                stream.flush()
                stream.is_being_stopped = True
            await terminate_posix_process_tree(process, GRACE_SECONDS)
            await _has_exited(process)

    async def _read_stderr(self, process: Process) -> None:
        async for chunk in _read_chunks(process.stderr):
            self.stderr.feed(chunk)
        self.stderr.finish()
        self._stderr_has_ended.set()

    async def _wait_for_stderr(self) -> None:
        with anyio.move_on_after(GRACE_SECONDS):
            await self._stderr_has_ended.wait()

    async def _read_stdout(
        self,
        process: Process,
        deliver: ObjectSendStream[SessionMessage],
    ) -> None:
        async with deliver:
            with suppress(anyio.BrokenResourceError):  # The client has closed.
                await self._read_messages(process, deliver)
        # A server that cannot write may never get to exit.
        async for _ in _read_chunks(process.stdout):
            pass

    async def _read_messages(
        self,
        process: Process,
        deliver: ObjectSendStream[SessionMessage],
    ) -> None:
        unfinished = bytearray()
        async for chunk in _read_chunks(process.stdout):
            end = chunk.rfind(b"\n") + 1
            if end:
                await self._sort_lines(bytes(unfinished) + chunk[:end], deliver)
                unfinished.clear()
            unfinished += chunk[end:]
            if len(unfinished) > MAX_MESSAGE_BYTES:
                self.stdout.feed(bytes(unfinished[:_CHUNK_BYTES]))
                self.ending = TOO_LONG
                return
        await self._sort_lines(bytes(unfinished), deliver)
        if self._is_stopping:
            return

        # The client learns of the end only when the last words are in.
        if await _has_exited(process):
            await self._wait_for_stderr()
            self.ending = _describe_exit(process.returncode or 0)
        else:
            self.ending = "it closed its stdout"
        self.stdout.finish()

    async def _sort_lines(self, data: bytes, deliver: ObjectSendStream[SessionMessage]) -> None:
        """Deliver the messages among these lines. All between two of them is handled at once."""
        done = 0
        end = 0
        while (mark := data.find(b'"jsonrpc"', end)) >= 0:
            start = data.rfind(b"\n", 0, mark) + 1
            end = data.find(b"\n", mark) + 1 or len(data)
            prefix, message = _parse_line(data[start:end])
            if message is None:
                await asyncio.sleep(0)
                continue
            self._add_stray(data[done:start] + (prefix + b"\n" if prefix else b""))
            done = end
            await deliver.send(SessionMessage(message))
        self._add_stray(data[done:])

    def _add_stray(self, data: bytes) -> None:
        if data.strip():
            self.stdout.feed(data)
            self._on_stray_line()


def _parse_line(line: bytes) -> tuple[bytes, JSONRPCMessage | None]:
    """Return what comes before a line's message, such as a banner with no newline, and that."""
    before, brace, rest = line.partition(b"{")
    prefix = before.removeprefix(b"\xef\xbb\xbf").strip()
    message = _parse_message((brace + rest).decode(errors="replace"))
    if prefix and not isinstance(message, JSONRPCResponse | JSONRPCError):
        return prefix, None  # A server that logs to stdout quotes our own requests.
    return prefix, message


def _parse_message(text: str) -> JSONRPCMessage | None:
    with suppress(ValueError):
        return jsonrpc_message_adapter.validate_json(text, by_name=False)
    try:
        value = json.loads(text)
        # JavaScript escapes half of an emoji that it has cut, which pydantic refuses.
        repaired = repair_surrogates(json.dumps(value, ensure_ascii=False))
    except (ValueError, RecursionError):
        return None
    with suppress(ValueError):
        return jsonrpc_message_adapter.validate_json(repaired, by_name=False)
    is_reply = value.keys() & {"result", "error"} or value.keys() == {"jsonrpc", "id"}
    if not is_reply or type(value.get("id")) not in (int, str):
        return None
    # Its request would otherwise wait until its time is up.
    cause = "its reply has neither an object as its result nor an error with a code and a message"
    error = ErrorData(code=PARSE_ERROR, message=cause, data=repaired)
    return JSONRPCError(jsonrpc="2.0", id=value["id"], error=error)


async def _read_chunks(stream: ByteReceiveStream | None) -> AsyncIterator[bytes]:
    assert stream is not None
    with suppress(anyio.EndOfStream, anyio.ClosedResourceError, anyio.BrokenResourceError, OSError):
        while True:
            yield await stream.receive(_CHUNK_BYTES)


async def _write(stdin: ByteSendStream, messages: ObjectReceiveStream[SessionMessage]) -> None:
    async for item in messages:
        text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
        # If the server has gone, the reader of its stdout says so.
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError, OSError):
            await stdin.send(f"{text}\n".encode())


async def _has_exited(process: Process) -> bool:
    # `wait` also waits for the pipes, which another process may hold open.
    with anyio.move_on_after(GRACE_SECONDS):
        while process.returncode is None:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
    return process.returncode is not None


def _describe_exit(status: int) -> str:
    with suppress(ValueError):  # Like a shell, the keeper reports a signal as 128 more.
        return f"it exited with status {status} ({signal.Signals(status - 128).name})"
    return f"it exited with status {status}"


def _select_inherited(variables: Mapping[str, str]) -> dict[str, str]:
    """Pick the few variables that the library deems safe, less any that is a shell function."""
    return {
        name: value
        for name, value in variables.items()
        if name in DEFAULT_INHERITED_ENV_VARS and not value.startswith("()")
    }
