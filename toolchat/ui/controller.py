"""Connects the main screen to the engine: one job at a time, the rest queued."""

import asyncio
import contextvars
import gc
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from textual.screen import Screen

from toolchat import events as ev
from toolchat.engine.approval import Answer, Question
from toolchat.engine.chat import Chat
from toolchat.engine.offer import Controls
from toolchat.engine.prompt import mentioned_files
from toolchat.errors import ToolchatError
from toolchat.providers import prices
from toolchat.sessions.store import SessionInfo
from toolchat.text import money, short_count, visible
from toolchat.toolbox.catalog import find_tool
from toolchat.ui.chat_screen import ChatScreen
from toolchat.ui.commands import COMMANDS, servers, sessions
from toolchat.ui.completion import completions
from toolchat.ui.lines.markdown import warm_up_drawing
from toolchat.ui.screens.approval import Approval

Value = TypeVar("Value")
_ACTIVITIES = {
    ev.TurnStarted: "Getting ready…",
    ev.RequestSent: "Waiting for the model…",
    ev.ReasoningDelta: "Reasoning…",
    ev.TextDelta: "Answering…",
    ev.CallStarted: "Receiving a call…",
    ev.CallReady: "Waiting…",
    ev.CallRunning: "Running…",
}
_SAVE_RETRY_SECONDS = 2


class Controller:
    def __init__(self, screen: ChatScreen, chat: Chat) -> None:
        self.screen, self.app, self.chat, self.commands = screen, screen.app, chat, COMMANDS
        self.next_controls: Controls | None = None
        self.offer = ""
        """The command that Ctrl+R runs."""
        self.last_typed: tuple[str, str, ev.CallEnded] | None = None
        self._job: asyncio.Task[Any] | None = None
        self._background: set[asyncio.Task[Any]] = set()
        self._activity = self._progress = ""
        self._window = 0
        # Textual reports a dialog's result to whichever screen a task was started from, which may be gone by then.
        self._context = contextvars.copy_context()

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def controls(self) -> Controls:
        """Those that the next turn will have."""
        return self.next_controls or self.chat.controls

    async def start(self, taken: SessionInfo | None) -> None:
        """`taken` is the session that was asked for, if another toolchat has it open."""
        chat = self.chat
        chat.listener, chat.approver, chat.on_progress = self._on_event, self._approve, self._on_progress
        self.screen.composer.sent[:0] = chat.bench.store.recent_messages(chat.bench.workspace)
        self.screen.controller = self
        self.show_session()
        self.screen.set_interval(_SAVE_RETRY_SECONDS, lambda: chat.session.saving_problem and chat.session.save())
        self.spawn(self._warm_up())
        if taken:
            self.screen.return_queue()
            self.spawn(sessions.resume(self, taken))
        elif chat.connection is None:
            self.screen.return_queue()
            self.spawn(servers.welcome(self, ""))
        typed_early = list(self.screen.queue)
        self.screen.queue.clear()
        for text in typed_early:
            self.submit(text)

    async def _warm_up(self) -> None:
        await self.chat.warm_up()
        if (connection := self.chat.connection) and connection.lacks_key:
            self.tell(f"{connection.server.name} needs a key. {connection.key_advice}", "warning")
        await asyncio.to_thread(warm_up_drawing)
        gc.freeze()
        self.server_changed()
        await self.chat.bench.watch()

    async def stop(self) -> None:
        self.chat.listener = lambda event: None
        self.screen.queue.clear()
        tasks = [*self._background, *filter(None, [self._job])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> None:
        async def reporting() -> None:
            try:
                await work
            except (ToolchatError, OSError) as error:
                self.complain(str(error))
            self.update()

        def finished(task: asyncio.Task[None]) -> None:
            self._background.discard(task)
            work.close()
            if not task.cancelled() and (error := task.exception()):
                self.complain(f"toolchat met an internal error: {error!r}. The session is saved.")

        self._background.add(task := asyncio.create_task(reporting(), context=self._context.copy()))
        task.add_done_callback(finished)

    async def open(self, screen: Screen[Value]) -> Value | None:
        """Show a screen, and wait for what it is dismissed with."""
        result: asyncio.Future[Value | None] = asyncio.get_running_loop().create_future()
        self.app.push_screen(screen, lambda value: None if result.done() else result.set_result(value))
        return await result

    def tell(self, text: str, level: ev.Level = "info") -> None:
        self.screen.panes.apply(ev.Notice(self.chat.bench.masker.mask(text), level))
        if self.app.screen is not self.screen:
            self.app.notify(visible(text), markup=False, severity="error" if level == "error" else "information")

    def complain(self, text: str) -> None:
        self.tell(text, "error")

    def submit(self, text: str) -> None:
        name, rest = [*text.split(maxsplit=1), ""][:2]
        if text.startswith("/") and name[1:].lower() in self.commands:
            self.command(name[1:].lower(), rest.strip())
        elif text.startswith("/") and "/" not in name[1:]:  # Otherwise it is a path.
            self.spawn(self._call_typed(text, name[1:], rest.strip()))
        else:
            self.screen.queue.append(text)
            self._send_queued()
        self.update()

    def command(self, name: str, argument: str = "") -> None:
        self.spawn(self.commands[name].run(self, argument))

    async def _call_typed(self, text: str, name: str, arguments: str) -> None:
        if not self.busy:
            await self.chat.bench.ready()
        if self.busy or not find_tool(self.chat.bench.catalog.tools, name):
            self.screen.composer.give_back(text)
            self.require_idle()
            raise ToolchatError(f"There is no command or tool /{name}. Start with a space to send it as a message.")
        await self.call(name, arguments or "{}")

    async def call(self, name: str, arguments: str) -> ev.CallEnded:
        ended = await self.exclusively(lambda: self.chat.call(name, arguments))
        self.last_typed = (name, arguments, ended)
        self._send_queued()
        return ended

    def require_idle(self) -> None:
        if self.busy:
            raise ToolchatError("A turn is running. Wait for it, or stop it with Escape.")

    def exclusively(self, work: Callable[[], Coroutine[Any, Any, Value]]) -> Awaitable[Value]:
        self.require_idle()

        def finished(job: asyncio.Task[Value]) -> None:
            self._job, self._activity = None, ""
            if job.cancelled():  # Escape emptied the queue, so anything in it was sent after that.
                self._send_queued()
            self.update()

        self._job = job = asyncio.create_task(work(), context=self._context.copy())
        job.add_done_callback(finished)
        return job

    def send(self, text: str | None, notes: list[str] | None = None) -> None:
        controls, self.next_controls, self.offer = self.next_controls, None, ""
        turn = self.exclusively(lambda: self.chat.send(text, controls, notes or []))

        async def follow() -> None:
            if (await turn).outcome == "done":
                self._send_queued()
            else:
                self.screen.return_queue()
            self.server_changed()

        self.spawn(follow())

    def _send_queued(self) -> None:
        if self.busy or not self.screen.queue:
            return
        try:
            notes = mentioned_files(self.screen.queue[0], self.chat.bench.workspace)
        except ToolchatError as error:
            self.screen.return_queue()
            self.complain(str(error))
        else:
            self.send(self.screen.queue.popleft(), notes)

    def cancel(self) -> None:
        if self._job and not self._job.cancelling():
            self._job.cancel()
        self.update()

    async def _approve(self, question: Question) -> Answer:
        self.screen.panes.paint()
        if self.chat.config.bell:
            self.app.bell()
        answer = await self.open(Approval(question, self.screen.composer, self.chat.bench.workspace))
        return answer or Answer("deny", question)

    def _on_event(self, event: ev.Event) -> None:
        self.screen.panes.apply(event)
        if isinstance(event, ev.Notice) and event.offer:
            self.offer = event.offer
        elif isinstance(event, ev.SavingChanged):
            self.screen.show_banner(event.problem and f"NOT SAVED, and no change will run until it is. {event.problem}")
        activity = _ACTIVITIES.get(type(event), self._activity)
        if activity != self._activity or isinstance(event, ev.ReplyEnded):
            self._activity = activity
            self.update()

    def _on_progress(self, text: str) -> None:
        self._progress = text
        self.update()

    def show_session(self) -> None:
        self.screen.panes.start_over(self.chat.session.past)
        self.offer, self.last_typed = "", None
        self.update()

    def server_changed(self) -> None:
        self._window = prices.context_window(self.chat.connection.profile) if self.chat.connection else 0
        self.update()

    def complete(self) -> None:
        composer, bench = self.screen.composer, self.chat.bench
        draft = composer.document.get_line(0)
        tools = bench.catalog.tools if draft.startswith("/") else []
        found = completions(draft, composer.before_cursor, self.commands, tools, bench.workspace)
        if found != composer.completions:
            composer.completions = found
            self.update()

    def update(self) -> None:
        """The header and the status line."""
        session, controls = self.chat.session, self.controls
        used = session.context_tokens
        context = f"context {used / self._window:.0%}" if self._window else f"context ~{short_count(used)}"
        server = self.chat.connection.server if self.chat.connection else None
        self.screen.show_header(server, context if used else "", _spent(session.ledger.session_usage))
        turn = _spent(session.ledger.turn_usage)
        modes = [
            turn and f"turn: {turn}",
            "" if controls.choice == "auto" else f"choice: {controls.choice}",
            "" if controls.allowed is None else f"only: {', '.join(controls.allowed)}",
            "one call a reply" if controls.parallel is False else "",
            "" if self.chat.bench.policy.ask == "changes" else f"ask: {self.chat.bench.policy.ask}",
        ]
        self.screen.show_status(self._progress or self._activity, *modes, busy=self.busy)


def _spent(usage: ev.Usage) -> str:
    if not usage.input + usage.output:
        return ""
    cached = f" ({short_count(usage.cached)} cached)" if usage.cached else ""
    cost = "" if usage.cost is None else f" {money(usage.cost)}"
    return f"{short_count(usage.input + usage.output)} tokens{cached}{cost}"
