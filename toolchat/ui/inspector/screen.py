"""The inspector: a session's steps on a timeline, and the pages of each."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from functools import partial
from typing import ClassVar, Protocol

from toolchat.core import events as ev
from toolchat.core.broadcast import Subscriber, Unsubscribe
from toolchat.core.diagnosis import Diagnosis
from toolchat.engine.conversation import SessionStatus
from toolchat.engine.workspace import Workspace
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.trace import AnyStep, CallStep, MessageStep, Trace
from toolchat.ui.chat.turns import TurnRunner
from toolchat.ui.inspector import keys
from toolchat.ui.inspector.start import Start
from toolchat.ui.screens.step_actions import Fork, StepActions, can_save_case, find_editable_text
from toolchat.ui.screens.trace_browser import TraceBrowser
from toolchat.ui.tasks import Refresher, TaskRunner
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.util.formatting import pluralize

# Following a live session means reading all of it again.
MIN_SECONDS_BETWEEN_READS = 0.5

_EMPTY = "Nothing has happened yet. Go back with Escape, and send a message."


class LiveSession(Protocol):
    """The session on the main screen, which the inspector follows if it is the one inspected."""

    @property
    def status(self) -> SessionStatus: ...

    def subscribe(self, subscriber: Subscriber) -> Unsubscribe: ...


class Investigator(Protocol):
    """Opens the screens that look further into a step, from an action."""

    async def explain(self, info: SessionInfo, trace: Trace, origin: AnyStep) -> Diagnosis | None:
        """Return the fault whose bytes the user wants to see, if any."""

    async def experiment(self, info: SessionInfo, trace: Trace, step: AnyStep) -> Fork | None:
        """Return the fork of the run that is to become the conversation, if any."""


class Inspector(TraceBrowser[Fork]):
    KEYS: ClassVar[tuple[KeyHint, ...]] = keys.ALL
    BINDINGS = [*keys.BINDINGS]

    def __init__(
        self,
        info: SessionInfo,
        *,
        workspace: Workspace,
        conversation: LiveSession,
        turns: TurnRunner,
        tasks: TaskRunner,
        switch_model: Callable[[], Awaitable[bool]],
        show_notice: Callable[[str], None],
        investigator: Investigator,
        start: Start,
    ) -> None:
        """Call `load` before showing it.

        `switch_model` lets the user pick another model, and tells whether they did.
        """
        super().__init__(tasks, Trace([]))
        self._info = info
        self._library = workspace.sessions
        self._conversation = conversation
        self._turns = turns
        self._actions = StepActions(
            info=info,
            workspace=workspace,
            turns=turns,
            tasks=tasks,
            switch_model=switch_model,
            show_notice=show_notice,
        )
        self._investigator = investigator
        self._start = start
        self._start_index = 0
        self._read_revision = 0
        self._subscriptions = ExitStack()
        self._refresher = Refresher(tasks, self._read_again)

    # The timeline

    async def load(self) -> None:
        await self._read()
        self._start_index = await asyncio.to_thread(self._start.find_index, self.trace)

    async def _read(self) -> None:
        self._read_revision = self._conversation.status.revision
        self.take_trace(await self._library.read_trace(self._info.id))

    def on_mount(self) -> None:
        self._list_steps()
        self.rows.move_to(self._start_index)
        self.show_detail()
        if self._start.search:
            self.detail.resume_search(self._start.search)
        if self._start.fault is not None:
            self.go_to_fault(self._start.fault)

        self._subscriptions.callback(self._turns.watch_busy(self.show_hints))
        if self._info.id == self._conversation.status.info.id:
            self._subscriptions.callback(self._conversation.subscribe(self._observe))
            self._refresh_if_stale()

    def on_unmount(self) -> None:
        self._subscriptions.close()

    def _observe(self, event: ev.Event) -> None:
        if not isinstance(event, ev.LiveEvent):
            self._refresh_if_stale()

    def _refresh_if_stale(self) -> None:
        if self._conversation.status.revision != self._read_revision:
            self._refresher.request()

    async def _read_again(self) -> None:
        if not self.is_attached:
            return
        await self._read()
        self._list_steps()
        await asyncio.sleep(MIN_SECONDS_BETWEEN_READS)

    def _list_steps(self) -> None:
        steps = self.trace.steps
        self.rows.update(steps, _EMPTY)
        failure_count = sum(step.failed for step in steps if not isinstance(step, MessageStep))
        self.show_heading(
            "Inspector",
            self._info.title,
            self._info.id,
            pluralize(len(self.trace.requests), "request"),
            pluralize(failure_count, "failure"),
        )

    # The keys that apply

    def list_hints(self) -> list[KeyHint]:
        hints = super().list_hints()
        step = self.rows.current
        if keys.WHY in hints and step is not None and step.failed:
            hints.remove(keys.WHY)
            hints.insert(0, keys.WHY)
        return hints

    def list_main_hints(self, step: AnyStep) -> list[KeyHint]:
        hints = []
        if isinstance(step, CallStep) and not self._turns.is_busy:
            hints.append(keys.RUN_AGAIN)
        hints.append(keys.EXPERIMENT)
        if can_save_case(self.trace, step):
            hints.append(keys.SAVE_CASE)
        return hints

    def list_other_hints(self, step: AnyStep) -> list[KeyHint]:
        hints = [keys.WHY]
        if not self._turns.is_busy:
            is_editable = find_editable_text(step) is not None
            hints.append(keys.FORK._replace(label="edit and fork") if is_editable else keys.FORK)
            hints.append(keys.FORK_WITH_MODEL)
        return hints

    # What the keys do

    def action_explain(self) -> None:
        self.start_on_current(self._explain)

    def action_experiment(self) -> None:
        self.start_on_current(self._experiment)

    def action_run_again(self) -> None:
        self.start_on_current(self._run_again)

    def action_save_case(self) -> None:
        self.start_on_current(partial(self._actions.save_case, self.trace))

    def action_fork(self) -> None:
        self.start_on_current(self._fork)

    def action_fork_with_model(self) -> None:
        self.start_on_current(self._fork_with_model)

    async def _explain(self, step: AnyStep) -> None:
        fault = await self._investigator.explain(self._info, self.trace, step)
        if fault is not None:
            self.go_to_fault(fault)

    async def _experiment(self, step: AnyStep) -> None:
        self._go_on_in(await self._investigator.experiment(self._info, self.trace, step))

    async def _run_again(self, step: AnyStep) -> None:
        if isinstance(step, CallStep):
            await self._actions.run_again(step)

    async def _fork(self, step: AnyStep) -> None:
        self._go_on_in(await self._actions.fork(self.trace, step))

    async def _fork_with_model(self, step: AnyStep) -> None:
        self._go_on_in(await self._actions.fork_with_model(self.trace, step))

    def _go_on_in(self, fork: Fork | None) -> None:
        if fork is not None:
            self.finish(fork)
