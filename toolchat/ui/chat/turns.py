"""Runs one turn or typed call at a time, and then the messages that were queued behind it."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from textual.worker import Worker, WorkerCancelled

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.offerings import Message
from toolchat.core.status import SessionOpened
from toolchat.engine.conversation import Conversation
from toolchat.engine.workspace import Workspace
from toolchat.ui.chat.screen import TURN_IS_RUNNING, TURN_IS_STOPPING, ChatScreen
from toolchat.ui.tasks import TaskRunner
from toolchat.util.text import one_line

MAX_UNATTACHED_CHARS = 120

Result = TypeVar("Result")


class TurnRunner:
    """Runs jobs, each of which is a turn or a typed call. Starting one during another is an error.

    Subscribe `observe` to the conversation, so that it learns which command a notice offers.
    """

    def __init__(
        self,
        workspace: Workspace,
        conversation: Conversation,
        screen: ChatScreen,
        tasks: TaskRunner,
    ) -> None:
        self.is_busy = False
        self.unsent_message: str | None = None
        """This message has left the queue, but what it names is still being read."""
        self._workspace = workspace
        self._conversation = conversation
        self._screen = screen
        self._tasks = tasks
        self._stoppable_job: Worker[Any] | None = None
        self._offered_command: str | None = None
        self._working = asyncio.Lock()
        self._busy_watchers: list[Callable[[], None]] = []

    def watch_busy(self, watcher: Callable[[], None]) -> Callable[[], None]:
        """Call a function after each change of `is_busy`. Return the function that ends this."""
        self._busy_watchers.append(watcher)
        return partial(self._busy_watchers.remove, watcher)

    def observe(self, event: ev.Event) -> None:
        if isinstance(event, ev.Notice) and event.offer:
            self._offered_command = event.offer
        elif isinstance(event, ev.TurnStarted | SessionOpened):
            self._offered_command = None

    def take_offered_command(self) -> str | None:
        """Return, once, the command that a notice since the last turn's start has offered."""
        command = self._offered_command
        self._offered_command = None
        return command

    def require_idle(self) -> None:
        if not self.is_busy:
            return
        if self._stoppable_job is None:
            raise ToolchatError(TURN_IS_STOPPING)
        raise ToolchatError(TURN_IS_RUNNING)

    def queue_message(self, text: str) -> None:
        """Send a message with what it names, or a server's prompt, once nothing else is running."""
        self._screen.queue.add_message(text)
        self._send_next_queued()

    def send(self, text: str | None) -> None:
        """Send a message as it is. With no text, ask for the reply that the session awaits."""
        self._start_turn(partial(self._conversation.send, text))

    def go_on_from(self, exchange: list[ev.Event]) -> None:
        """Take a trial's request and reply in place of the reply that the session awaits."""
        self._start_turn(partial(self._conversation.go_on_from, exchange))

    def retry(self) -> None:
        self._start_turn(self._conversation.retry)

    async def call(
        self,
        name: str,
        arguments: str,
        *,
        always_ask: bool = False,
    ) -> ev.CallEnded | None:
        """Call a tool from an action. Return None if that was stopped, or could not be done."""
        call = partial(self._conversation.call, name, arguments, always_ask=always_ask)
        job = self._start_job(call)
        with self._tasks.accepting_input():
            try:
                return await job.wait()
            except WorkerCancelled:
                return None

    async def run_between_jobs(self, work: Callable[[], Awaitable[Result]]) -> Result:
        """Do what no job may overlap. A key can still start one, which then waits."""
        self.require_idle()
        async with self._working:
            return await work()

    def stop(self) -> None:
        # A second cancellation would interrupt the cleaning up after the first.
        job = self._stoppable_job
        self._stoppable_job = None
        if job is not None:
            # A worker that is cancelled before its first step never runs its `finally`.
            asyncio.get_running_loop().call_soon(job.cancel)

    def _send_next_queued(self) -> None:
        if self.is_busy or not self._screen.app.is_running:
            return
        text = self._screen.queue.take_message()
        if text is not None:
            self.unsent_message = text
            self._start_turn(partial(self._send_with_attachments, text))

    async def _send_with_attachments(self, text: str) -> ev.TurnEnded:
        try:
            message = await self._read_message(text)
        except BaseException:
            self._return_to_composer(text)
            raise
        self.unsent_message = None
        unattached = ", ".join(f"@{name}" for name in message.unattached)
        if unattached:
            names = one_line(unattached, MAX_UNATTACHED_CHARS)
            self._screen.show_hint(f"Not a file, so not attached: {names}", "warning")
        return await self._conversation.send(message.text, message.attachments, message.prompt)

    async def _read_message(self, text: str) -> Message:
        offerings = self._workspace.offerings
        prompt = await offerings.read_prompt(text)
        if prompt is not None:
            return prompt
        return await offerings.attach_resources(text, await self._workspace.read_attachments(text))

    def _return_to_composer(self, text: str) -> None:
        if self._screen.is_attached:
            self._screen.return_queue()
            self._screen.composer.restore(text)
            self.unsent_message = None

    def _start_turn(self, run_turn: Callable[[], Awaitable[ev.TurnEnded]]) -> None:
        async def run() -> None:
            ended = await run_turn()
            if ended.outcome != "done":
                self._screen.return_queue()

        self._start_job(run)

    def _start_job(self, work: Callable[[], Awaitable[Result]]) -> Worker[Result | None]:
        self.require_idle()
        self._set_busy(True)
        job = self._tasks.start(self._run_job, work)
        # Where tasks start eagerly, a job can have ended by now.
        if not job.is_finished:
            self._stoppable_job = job
        return job

    async def _run_job(self, work: Callable[[], Awaitable[Result]]) -> Result:
        try:
            async with self._working:
                return await work()
        except Exception:
            self._screen.return_queue()
            raise
        finally:
            self._stoppable_job = None
            self._set_busy(False)
            # Escape empties the queue, so after a stop it holds only what was sent since.
            self._send_next_queued()

    def _set_busy(self, is_busy: bool) -> None:
        self.is_busy = is_busy
        self._screen.show_busy(is_busy)
        for watcher in list(self._busy_watchers):
            watcher()
