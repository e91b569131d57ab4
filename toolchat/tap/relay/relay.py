"""Starts and stops the relay, and brings its flows to the engine's event loop."""

import asyncio
import os
import socket
from contextlib import suppress
from dataclasses import dataclass
from subprocess import DEVNULL

from toolchat.core.broadcast import Subscriber
from toolchat.core.errors import ToolchatError
from toolchat.core.events import Level, Notice
from toolchat.tap.flow import FlowError, Hold, ProgramRequest, Watch
from toolchat.tap.options import Upstreams
from toolchat.tap.relay import messages as m
from toolchat.tap.relay.channel import Channel
from toolchat.tap.relay.decoding import TooLargeError, decode
from toolchat.tap.relay.flows import GatedFlow, WatchedFlow
from toolchat.util.environment import Environment
from toolchat.util.platform import python_module_command

_WORKER = "toolchat.tap.relay.worker"
# glibc would hand back a large body's memory each time, and the next request would wait for it.
_MALLOC_VARIABLES = {
    "MALLOC_MMAP_THRESHOLD_": str(8 * m.MEGABYTE),
    "MALLOC_TRIM_THRESHOLD_": str(16 * m.MEGABYTE),
}
_SECONDS_TO_STOP = 5
# This is about what a message costs in memory, beside its data.
_MESSAGE_BYTES = 256


@dataclass
class _Entry:
    flow: WatchedFlow
    size: int
    task: asyncio.Task[None] | None = None
    is_backlog: bool = False
    """The program has its whole reply, and only the record is still at work."""


class Relay:
    def __init__(
        self,
        upstreams: Upstreams,
        environment: Environment,
        publish: Subscriber,
        *,
        watch: Watch,
        hold: Hold | None = None,
        limits: m.Limits | None = None,
    ) -> None:
        """With `hold`, that gets every flow in place of `watch`. `publish` gets notices."""
        self.variables: dict[str, str] = {}
        """Once the relay has started, these point a program at it."""
        self.request_count = 0
        """This counts the requests that have reached the relay, on any path."""
        self._upstreams = upstreams
        self._environment = environment
        self._publish = publish
        self._watch = watch
        self._hold = hold
        self._limits = limits or m.Limits()
        self._process: asyncio.subprocess.Process | None = None
        self._channel: Channel | None = None
        self._listener: asyncio.Task[None] | None = None
        self._entries: dict[int, _Entry] = {}
        self._turn_to_start = asyncio.Lock()
        self._backlog_bytes = 0
        self._is_dropping = False
        self._is_closing = False

    async def start(self) -> None:
        """Listen on loopback, or raise ToolchatError."""
        ours, theirs = socket.socketpair()
        self._channel = channel = await Channel.open(ours)
        try:
            await self._launch(theirs)
            await self._set_up(channel)
        except BaseException:
            await self.close()
            raise
        self._listener = asyncio.create_task(self._listen(channel))

    async def close(self) -> None:
        """Stop listening, end what is under way, and wait until each handler has seen its end."""
        if self._channel is None:
            return
        self._is_closing = True
        self._channel.send(m.Stop())
        if self._listener is not None:
            await asyncio.wait([self._listener], timeout=_SECONDS_TO_STOP)
        if self._process is not None:
            with suppress(ProcessLookupError):
                self._process.kill()
            await self._process.wait()
        await self._channel.close()
        if self._listener is not None:
            await self._listener
        tasks = [entry.task for entry in self._entries.values() if entry.task is not None]
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _launch(self, end: socket.socket) -> None:
        with end:
            try:
                self._process = await asyncio.create_subprocess_exec(
                    *python_module_command(_WORKER),
                    env=_MALLOC_VARIABLES | dict(os.environ),
                    stdin=end.fileno(),
                    stdout=DEVNULL,
                    stderr=DEVNULL,
                    # A program may answer Ctrl+C with one more request.
                    start_new_session=True,
                )
            except OSError as error:
                raise ToolchatError(f"The relay cannot be started: {error}.") from error

    async def _set_up(self, channel: Channel) -> None:
        setup = m.Setup(
            upstreams=self._upstreams,
            variables=dict(self._environment.variables),
            is_gated=self._hold is not None,
            limits=self._limits,
        )
        channel.send(setup)
        match await anext(channel.read(), None):
            case m.Listening(variables):
                self.variables = variables
            case m.Failed(reason):
                raise ToolchatError(self._environment.masker.mask(reason))
            case _:
                raise ToolchatError(
                    f"The relay ended as it started. `python -c 'import {_WORKER}'` may say why."
                )

    async def _listen(self, channel: Channel) -> None:
        async for message in channel.read():
            match message:
                case m.Began():
                    self._begin(message, channel)
                case m.FlowMessage(flow_id) if flow_id in self._entries:
                    self._deliver(message, self._entries[flow_id])
                case m.Counted(request_count):
                    self.request_count = request_count
                case m.Warned(text):
                    self._tell(text)
                case m.Faulted(traceback):
                    fault = RuntimeError(traceback.strip().rpartition("\n")[2])
                    fault.add_note(traceback)
                    self._tell(self._environment.log.report(fault), "error")

        if not self._is_closing:
            self._tell("The relay's process has ended. Start `toolchat tap` again.", "error")
        for entry in list(self._entries.values()):
            entry.flow.abandon(m.TAP_CLOSED)
            self._cancel_if_undecided(entry)

    def _begin(self, began: m.Began, channel: Channel) -> None:
        if self._hold is not None:
            flow: WatchedFlow = GatedFlow(began.flow_id, self._limits, channel)
        elif self._backlog_bytes > self._limits.backlog_bytes:
            if not self._is_dropping:
                self._tell(m.FALLING_BEHIND)
            self._is_dropping = True
            return
        else:
            flow = WatchedFlow(began.flow_id, self._limits)
        entry = self._entries[began.flow_id] = _Entry(flow, len(began.body))
        entry.task = asyncio.create_task(self._run(began, entry))
        entry.task.add_done_callback(lambda _: self._forget(began.flow_id))

    def _deliver(self, message: m.FlowMessage, entry: _Entry) -> None:
        entry.flow.put(message)
        match message:
            case m.Chunk(data=data):
                self._grow(entry, len(data))
            case m.End() if self._hold is None:
                entry.is_backlog = True
                self._backlog_bytes += entry.size
            case m.Closed():
                self._cancel_if_undecided(entry)

    def _grow(self, entry: _Entry, data_bytes: int) -> None:
        entry.size += data_bytes + _MESSAGE_BYTES
        if entry.is_backlog:
            self._backlog_bytes += data_bytes + _MESSAGE_BYTES

    def _cancel_if_undecided(self, entry: _Entry) -> None:
        flow = entry.flow
        if isinstance(flow, GatedFlow) and not flow.is_decided and entry.task is not None:
            # A second cancellation would break into the handler's cleaning up.
            flow.is_decided = True
            entry.task.cancel()

    def _forget(self, flow_id: int) -> None:
        entry = self._entries.pop(flow_id)
        if entry.is_backlog:
            self._backlog_bytes -= entry.size
        if self._backlog_bytes == 0:
            self._is_dropping = False

    async def _run(self, began: m.Began, entry: _Entry) -> None:
        flow = entry.flow
        refusal = m.Refuse(began.flow_id, 502, "The reply could not be judged, so it is withheld.")
        try:
            flow.request = await self._read_request(began)
        except FlowError as error:
            if isinstance(flow, GatedFlow):
                status = 413 if isinstance(error, TooLargeError) else 415
                flow.decide(m.Refuse(began.flow_id, status, str(error)))
                self._tell(f"{error} {m.REFUSED}")
            else:
                self._tell(f"{error} {m.UNRECORDED}")
            return

        if began.encoding:
            self._grow(entry, len(flow.request.body))
        try:
            if isinstance(flow, GatedFlow) and self._hold is not None:
                await self._hold(flow)
            else:
                await self._watch(flow)
        except FlowError as error:
            self._tell(str(error))
        except Exception as error:
            self._tell(self._environment.log.report(error), "error")
        finally:
            if isinstance(flow, GatedFlow):
                flow.decide(refusal)

    async def _read_request(self, began: m.Began) -> ProgramRequest:
        body = began.body
        # The lock is fair, so a plain request does not overtake a compressed one.
        async with self._turn_to_start:
            if began.encoding:
                body = await asyncio.to_thread(
                    decode, "A request", began.encoding, self._limits, body
                )
        return ProgramRequest(api=began.api, url=began.url, body=body, secrets=began.secrets)

    def _tell(self, text: str, level: Level = "warning") -> None:
        self._publish(Notice(self._environment.masker.mask(text), level))
