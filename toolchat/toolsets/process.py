"""One host process, seen from toolchat: requests out, replies and printed output in."""

import asyncio
import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolchat.masking import Masker
from toolchat.system import kill_tree, python_module
from toolchat.text import whole_characters
from toolchat.toolbox.namespace import CallError

_PRINTED_BYTES = 20_000


class HostEnded(CallError):
    def __init__(self, message: str, debug: str, *, alone: bool) -> None:
        super().__init__(message, debug)
        self.alone = alone
        """No other call was in flight, so this one was the cause."""


@dataclass(frozen=True)
class Launch:
    workspace: Path
    masker: Masker
    find_secret: Callable[[str], str]


@dataclass
class _Waiting:
    reply: asyncio.Future[dict[str, Any]]
    progress: Callable[[str], None] | None
    printed: bytes = b""


class HostProcess(asyncio.SubprocessProtocol):
    def __init__(self, launch: Launch) -> None:
        self.usable = True
        self._launch = launch
        self._transport: asyncio.SubprocessTransport | None = None
        self._numbers = itertools.count()
        self._waiting: dict[int, _Waiting] = {}
        self._line = bytearray()
        self._exited = asyncio.Event()
        self._lookups: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        self._transport, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: self,
            *python_module("toolchat.toolbox.host"),
            cwd=self._launch.workspace,
            env=self._launch.masker.child_environment(),
            start_new_session=True,  # No terminal to read from or to paint on.
        )

    async def request(
        self, message: dict[str, Any], seconds: float, progress: Callable[[str], None] | None = None
    ) -> tuple[Any, str]:
        """The reply's value, and what was printed meanwhile."""
        if self._exited.is_set():
            raise HostEnded("the plugin's process has ended", "", alone=False)
        number = next(self._numbers)
        waiting = self._waiting[number] = _Waiting(asyncio.get_running_loop().create_future(), progress)
        self._send({"id": number, **message})
        try:
            reply = await asyncio.wait_for(waiting.reply, seconds)
        except (TimeoutError, asyncio.CancelledError) as error:
            self.usable = False  # Only a kill stops the work. It waits until the calls beside it are done.
            if isinstance(error, TimeoutError):
                raise CallError(f"timed out after {seconds:g} s, and was stopped", _debug(waiting, "")) from None
            raise
        finally:
            del self._waiting[number]
            if not self.usable and not self._waiting:
                self._kill()
        debug = _debug(waiting, reply.get("debug", ""))
        if "ended" in reply:
            raise HostEnded(reply["ended"], debug, alone=reply["alone"])
        if "error" in reply:
            raise CallError(whole_characters(reply["error"]), debug)
        return reply["value"], debug

    async def close(self) -> None:
        self.usable = False
        if self._transport:
            self._kill()
            await self._exited.wait()

    def _kill(self) -> None:
        if self._transport and self._transport.get_returncode() is None:
            kill_tree(self._transport.get_pid())

    def _send(self, message: dict[str, Any]) -> None:
        pipe = self._transport and self._transport.get_pipe_transport(0)
        if isinstance(pipe, asyncio.WriteTransport) and not pipe.is_closing():
            pipe.write(json.dumps(message, default=str).encode() + b"\n")

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            for waiting in self._waiting.values():
                waiting.printed = (waiting.printed + data)[-_PRINTED_BYTES:]
            return
        self._line += data
        if b"\n" in data:
            *lines, self._line = self._line.split(b"\n")
            for line in lines:
                self._receive(json.loads(line))

    def _receive(self, message: dict[str, Any]) -> None:
        waiting = self._waiting.get(message["id"])
        if waiting is None or waiting.reply.done():
            return
        if "secret" in message:
            self._lookups.add(lookup := asyncio.create_task(self._answer(message["id"], message["secret"])))
            lookup.add_done_callback(self._lookups.discard)
        elif "progress" not in message:
            waiting.reply.set_result(message)
        elif waiting.progress:
            waiting.progress(whole_characters(message["progress"]))

    async def _answer(self, number: int, name: str) -> None:
        value = await asyncio.to_thread(self._launch.find_secret, name)
        self._launch.masker.add(value)
        self._send({"op": "answer", "id": number, "value": value})

    def process_exited(self) -> None:
        assert self._transport
        self.usable = False
        kill_tree(self._transport.get_pid())  # Children that a crash left in its group.
        asyncio.get_running_loop().call_later(0.02, self._give_up)  # Its last words may still be in the pipes.

    def _give_up(self) -> None:
        assert self._transport
        ended = f"the plugin's process ended with status {self._transport.get_returncode()}"
        unanswered = [waiting.reply for waiting in self._waiting.values() if not waiting.reply.done()]
        for reply in unanswered:
            reply.set_result({"ended": ended, "alone": len(unanswered) == 1})
        self._transport.close()
        self._exited.set()


def _debug(waiting: _Waiting, trace: str) -> str:
    return whole_characters((waiting.printed.decode(errors="replace") + trace).strip())
