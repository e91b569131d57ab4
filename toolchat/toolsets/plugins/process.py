"""One host process, seen from toolchat: requests go out, replies and printed output come in."""

import asyncio
import itertools
from dataclasses import dataclass
from typing import Generic, TypeVar

from toolchat.core.errors import CallError
from toolchat.core.toolset import ProgressHandler, UrlCheck
from toolchat.sdk.messages import (
    Envelope,
    Exiting,
    Failure,
    Load,
    Message,
    Paused,
    Ping,
    Progress,
    Question,
    Queued,
    Reply,
    Request,
    Resumed,
    SecretWanted,
    Started,
    UrlWanted,
)
from toolchat.sdk.printed import OutputParser
from toolchat.sdk.protocol import Imported, Loaded
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.errors import DisturbedError
from toolchat.toolsets.plugins.child import ChildProcess, wait_for_event
from toolchat.toolsets.plugins.folder import Plugin
from toolchat.toolsets.plugins.imports import ImportHandler
from toolchat.toolsets.plugins.launch import prepare_launch
from toolchat.toolsets.plugins.output import Output, OutputHandler
from toolchat.toolsets.plugins.pauses import Pauses
from toolchat.toolsets.plugins.questions import answer_question
from toolchat.toolsets.plugins.reader import FloodError, MessageReader
from toolchat.toolsets.plugins.replies import to_text
from toolchat.toolsets.plugins.requests import (
    OpenRequest,
    blame_in_stalled_host,
    blame_in_working_host,
)
from toolchat.util.platform import read_thread_times

MAX_LOAD_SECONDS = 60
# The last words of a process that has ended may still be in the pipes.
LAST_WORDS_SECONDS = 0.02
# A host that takes longer to answer a ping has stalled.
MAX_PING_SECONDS = 0.5

_STDERR = 2

ReplyT = TypeVar("ReplyT", bound=Reply)


@dataclass(frozen=True)
class Response(Generic[ReplyT]):
    reply: ReplyT
    printed: str


class HostProcess(ChildProcess):
    """A running host, which `start` makes.

    It serves until it crashes, or until a request times out or is cancelled.
    """

    def __init__(self, environment: ToolEnvironment, on_import: ImportHandler) -> None:
        super().__init__(environment)
        self._on_import = on_import
        self._request_ids = itertools.count()
        self._open: dict[int, OpenRequest] = {}
        self._awaited: set[OpenRequest] = set()
        self._pings: dict[int, asyncio.Event] = {}
        self._reader = MessageReader()
        self._output_parser = OutputParser()
        self._pauses = Pauses(environment, self._send, self._update_clocks)
        self._flood: FloodError | None = None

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
    def is_idle(self) -> bool:
        return not self._open

    async def load(self, plugin: Plugin) -> Response[Loaded]:
        """Have the process import a plugin, or raise CallError."""
        load = Load(
            path=str(plugin.path),
            namespace=plugin.name,
            is_alone=bool(plugin.folder.only_file),
            functions=list(plugin.folder.functions),
            is_shipped=plugin.folder.shipped,
        )
        return await self.request(load, Loaded, MAX_LOAD_SECONDS)

    async def request(
        self,
        request: Request,
        reply_type: type[ReplyT],
        seconds: float,
        *,
        can_repeat: bool = True,
        on_progress: ProgressHandler | None = None,
        check_url: UrlCheck | None = None,
        on_output: OutputHandler | None = None,
    ) -> Response[ReplyT]:
        """Send a request and wait for its reply. Every failure is raised as CallError.

        It is a DisturbedError if another request may be the cause. One that can be repeated gets
        that before its time is up, if the process is found to be stuck.
        """
        if self.has_ended:
            raise DisturbedError("the plugin's process has ended")

        opened = OpenRequest(
            request=request,
            outcome=asyncio.get_running_loop().create_future(),
            seconds=seconds,
            can_repeat=can_repeat,
            output=Output(self._environment.masker, on_output),
            on_progress=on_progress,
            check_url=check_url,
        )
        outcome = await self._exchange(request, opened)
        if isinstance(outcome, CallError):
            raise outcome
        if isinstance(outcome, Failure):
            raise self._to_error(outcome, opened)
        if not isinstance(outcome, reply_type):
            raise CallError("the plugin sent a reply of the wrong kind", opened.output.finish())
        return Response(outcome, opened.output.finish())

    async def close(self) -> None:
        """End the process and all that it started."""
        self._pauses.abandon()
        await self._end(is_idle=self.is_idle)
        await self._ended.wait()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == _STDERR:
            for request_id, printed in self._output_parser.feed(data):
                for output in self._find_outputs(request_id):
                    output.feed(printed)
        elif self._flood is None:
            try:
                for envelope in self._reader.feed(data):
                    self._receive(envelope)
            except FloodError as flood:
                self._flood = flood
                self._is_usable = False
                self._spawn(self._kill())

    def _note_start(self, opened: OpenRequest, started: Started) -> None:
        opened.note_start(started)
        self._update_clocks()
        loads_own_plugin = isinstance(opened.request, Load) and not opened.request.is_shipped
        if loads_own_plugin and opened.subject not in self._own_plugins:
            self._own_plugins.append(opened.subject)

    def _find_outputs(self, request_id: int | None) -> list[Output]:
        if self._ending is not None:
            # What an abandoned call still prints is of no interest. Its handlers have no mark.
            return [self._last_output] if request_id not in self._open else []
        for opened in self._awaited:
            if opened.id == request_id:
                return [opened.output]
        if request_id in self._open:
            return []
        # There is no telling which request it is about.
        return [opened.output for opened in self._awaited]

    def _to_error(self, failure: Failure, opened: OpenRequest) -> CallError:
        debug = opened.output.finish(to_text(failure.traceback))
        if failure.advice:
            advice = self._environment.masker.mask(to_text(failure.advice))
            self._environment.console.warn_once(f"{opened.subject}: {advice}")
            debug = f"{debug}\n{advice}".strip()
        return CallError(to_text(failure.message), debug, to_text(failure.outcome))

    async def _exchange(self, request: Request, opened: OpenRequest) -> Message | CallError:
        opened.id = next(self._request_ids)
        self._send(opened.id, request)
        self._open[opened.id] = opened
        self._awaited.add(opened)
        try:
            self._update_clocks()
            await opened.wait()
            if not opened.outcome.done():
                self._give_up_on(opened)
                await self._find_blame(opened)
            return opened.outcome.result()
        except asyncio.CancelledError:
            opened.outcome.cancel()
            opened.output.mute()
            self._give_up_on(opened)
            raise
        finally:
            self._awaited.remove(opened)
            # Only the process's end stops abandoned work. It waits for the calls beside it.
            if not self._is_usable and not self._awaited:
                self._pauses.abandon()
                await self._end(is_idle=self.is_idle)

    def _give_up_on(self, abandoned: OpenRequest) -> None:
        self._is_usable = False
        self._pauses.abandon(abandoned.id)
        for opened in self._open.values():
            if opened.is_queued:
                opened.settle(DisturbedError("the call that it was waiting for was stopped"))

    def _update_clocks(self) -> None:
        """A thread in pdb may hold a lock, or the loop of the async tools, so all clocks stop."""
        for opened in self._open.values():
            opened.clock.set_paused(self._pauses.is_debugging or opened.is_queued)

    async def _find_blame(self, late: OpenRequest) -> None:
        """Settle a request whose time is up, without charging it with another's fault."""
        if len(self._list_unqueued()) == 1:
            blame_in_working_host(late, [late])
            return
        pid = self._transport.get_pid()
        before = await asyncio.to_thread(read_thread_times, pid)
        if await self._answers_ping():
            blame_in_working_host(late, self._list_unqueued())
            return
        after = await asyncio.to_thread(read_thread_times, pid)
        used = {thread: seconds - before.get(thread, 0) for thread, seconds in after.items()}
        blame_in_stalled_host(late, self._list_unqueued(), used)

    def _list_unqueued(self) -> list[OpenRequest]:
        return [opened for opened in self._open.values() if not opened.is_queued]

    async def _answers_ping(self) -> bool:
        request_id = next(self._request_ids)
        answered = asyncio.Event()
        self._pings[request_id] = answered
        self._send(request_id, Ping())
        return await wait_for_event(answered, MAX_PING_SECONDS)

    def _receive(self, envelope: Envelope) -> None:
        request_id = envelope.request_id
        opened = self._open.get(request_id)
        match envelope.message:
            case Imported() as imported:
                self._on_import(imported)
            case Exiting():
                self._exiting.set()
            case Paused() as paused:
                self._pause(request_id, paused, opened)
            case Resumed() as resumed:
                self._pauses.resume(resumed.thread)
            case _ if request_id in self._pings:
                self._pings.pop(request_id).set()
            case message if opened is not None:
                self._follow(opened, message)

    def _pause(self, request_id: int, paused: Paused, opened: OpenRequest | None) -> None:
        if opened is None:  # A thread of the plugin's own has paused.
            self._pauses.pause(request_id, paused, self._name, None)
        elif not opened.outcome.done():
            self._pauses.pause(request_id, paused, opened.subject, opened.output)

    def _follow(self, opened: OpenRequest, message: Message) -> None:
        match message:
            case Queued():
                opened.is_queued = True
                self._update_clocks()
            case Started():
                self._note_start(opened, message)
            case SecretWanted() | UrlWanted():
                if not opened.outcome.done():
                    self._spawn(self._answer(message, opened))
            case Progress():
                if opened.on_progress is not None and not opened.outcome.done():
                    tail = message.shortened()
                    opened.on_progress(to_text(tail.text), tail.lines_above)
            case _:
                del self._open[opened.id]
                opened.settle(message)

    async def _answer(self, question: Question, opened: OpenRequest) -> None:
        answer = await answer_question(
            question, self._environment, opened.check_url, opened.on_progress
        )
        self._send(opened.id, answer)

    async def _fail_open_requests(self) -> None:
        self._pauses.abandon()
        if self._awaited:
            await asyncio.sleep(LAST_WORDS_SECONDS)
        message = f"the plugin's process ended with status {self._transport.get_returncode()}"
        if self._flood is not None:
            message = f"the plugin's process was stopped, because it sent {self._flood}"
        for opened in self._open.values():
            is_alone = self._list_unqueued() == [opened]
            error_type = CallError if is_alone else DisturbedError
            opened.settle(error_type(message, opened.output.finish()))
