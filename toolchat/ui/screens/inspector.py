"""The inspector: a session's steps on a timeline, and what can be done from each."""

import asyncio
import difflib
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass

from rich.text import Text
from textual.binding import Binding
from textual.content import Content

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.devtools.cases import append_case, case_from_turn
from toolchat.engine.conversation import Conversation
from toolchat.engine.workspace import Workspace
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.trace import AnyStep, CallStep, MessageStep, RequestStep, Trace
from toolchat.ui.chat.turns import TurnRunner
from toolchat.ui.dialogs.editor import Editor, EditorAction, keep_text
from toolchat.ui.dialogs.prompt import Prompt
from toolchat.ui.dialogs.reader import Reader
from toolchat.ui.render.block import Block
from toolchat.ui.render.text_blocks import section_blocks, wrapped_blocks
from toolchat.ui.screens.browser import Browser
from toolchat.ui.screens.step_pages import list_pages
from toolchat.ui.screens.timeline import Timeline
from toolchat.ui.tasks import Refresher, TaskRunner
from toolchat.ui.theme import BAD
from toolchat.ui.widgets.key_hint import KeyHint, bind_hints
from toolchat.util.formatting import pluralize

# Following a live session means reading all of it again.
MIN_SECONDS_BETWEEN_READS = 0.5


@dataclass(frozen=True)
class Fork:
    """A copy of the session that the user wants to go on in."""

    info: SessionInfo
    message: str | None = None
    """This is to be sent in it. With None, the model is asked if the copy awaits a reply."""


class Inspector(Browser[AnyStep, Fork]):
    HINTS = (
        KeyHint("← →", "page"),
        KeyHint("f", "first failure", "screen.go_to_failure"),
        KeyHint("c", "copy as curl", "screen.copy_as_curl"),
        KeyHint("r", "run call again", "screen.run_again"),
        KeyHint("s", "save case", "screen.save_case"),
        KeyHint("k", "fork and edit", "screen.fork_and_edit"),
        KeyHint("m", "fork with another model", "screen.fork_with_model"),
    )
    BINDINGS = [
        *bind_hints(*HINTS),
        Binding("left", "turn_page(-1)", priority=True),
        Binding("right", "turn_page(1)", priority=True),
    ]

    def __init__(
        self,
        info: SessionInfo,
        *,
        workspace: Workspace,
        conversation: Conversation,
        turns: TurnRunner,
        tasks: TaskRunner,
        switch_model: Callable[[], Awaitable[bool]],
        show_notice: Callable[[str], None],
        start_call: int | None = None,
    ) -> None:
        """Call `load` before showing it.

        `switch_model` lets the user pick another model, and tells whether they did.
        """
        super().__init__(tasks)
        self._info = info
        self._start_call = start_call
        self._trace = Trace([])
        self._timeline = Timeline([])
        self._read_revision = 0
        self._workspace = workspace
        self._conversation = conversation
        self._turns = turns
        self._switch_model = switch_model
        self._show_notice = show_notice
        # Each kind of step keeps the page that it was turned to.
        self._page_numbers: Counter[type] = Counter()
        self._subscriptions = ExitStack()
        self._refresher = Refresher(tasks, self._read_again)

    # The timeline

    async def load(self) -> None:
        self._read_revision = self._conversation.status.revision
        self._trace = await self._workspace.sessions.read_trace(self._info.id)
        self._timeline = Timeline(self._trace.steps)

    def on_mount(self) -> None:
        self._list_steps()
        self.rows.move_to(self._find_start())
        if self._info.id != self._conversation.status.info.id:
            return
        self._subscriptions.callback(self._conversation.subscribe(self._observe))
        self._refresh_if_stale()

    def _find_start(self) -> int:
        """Choose the call that was asked for, else the latest call, else the latest step."""
        start = len(self._trace.steps) - 1
        for index, step in enumerate(self._trace.steps):
            if isinstance(step, CallStep):
                start = index
                if step.call.number == self._start_call:
                    break
        return start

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
        await self.load()
        self._list_steps()
        await asyncio.sleep(MIN_SECONDS_BETWEEN_READS)

    def _list_steps(self) -> None:
        steps = self._trace.steps
        self.rows.show(steps, "Nothing has happened in this session yet.", self.rows.cursor)
        failure_count = sum(step.failed for step in steps if not isinstance(step, MessageStep))
        self.show_heading(
            "Inspector",
            self._info.title,
            self._info.id,
            pluralize(len(self._trace.requests), "request"),
            pluralize(failure_count, "failure"),
        )

    def draw_row(self, item: AnyStep, width: int) -> Text:
        return self._timeline.draw_row(item, width)

    def describe(self, item: AnyStep) -> list[Block]:
        pages = list_pages(self._trace, item)
        shown = pages[self._page_numbers[type(item)] % len(pages)]
        tabs = []
        for page in pages:
            style = "bold reverse $primary" if page is shown else "$text-muted"
            tabs.append(Content.styled(page.title, style))
        self.detail.border_title = Content("  ").join(tabs)
        try:
            return shown.make_blocks()
        except ToolchatError as error:
            return wrapped_blocks(str(error), BAD)

    def action_turn_page(self, pages: int) -> None:
        self._page_numbers[type(self.rows.current)] += pages
        self.show_detail()

    def action_go_to_failure(self) -> None:
        """Go to the first failure, or from a failure to the next."""
        failures = [index for index, step in enumerate(self._trace.steps) if step.failed]
        if not failures:
            self.notify("Nothing failed in this session.")
            return
        target = 0
        if self.rows.cursor in failures:
            target = (failures.index(self.rows.cursor) + 1) % len(failures)
        self.rows.move_to(failures[target])

    # What can be done from a step

    def action_copy_as_curl(self) -> None:
        self.start_on_current(self._copy_as_curl)

    def action_run_again(self) -> None:
        self.start_on_current(self._run_again)

    def action_save_case(self) -> None:
        self.start_on_current(self._save_case)

    def action_fork_and_edit(self) -> None:
        self.start_on_current(self._fork_and_edit)

    def action_fork_with_model(self) -> None:
        self.start_on_current(self._fork_with_model)

    async def _copy_as_curl(self, step: AnyStep) -> None:
        request = step.request if isinstance(step, CallStep) else step
        if not isinstance(request, RequestStep):
            raise ToolchatError("Move to a request first.")
        self.app.copy_to_clipboard(self._trace.curl(request))

    async def _run_again(self, step: AnyStep) -> None:
        if not isinstance(step, CallStep):
            raise ToolchatError("Move to a call first.")
        ended = await self._turns.call(step.tool, step.arguments)
        if ended is not None:
            blocks = _compare_results(step.ended, ended)
            await self.tasks.show(Reader(f"{step.tool}, run again", blocks))

    async def _save_case(self, _step: AnyStep) -> None:
        case = case_from_turn(self._trace.steps, self.rows.cursor)
        if case is None:
            raise ToolchatError("Move to a turn first.")
        title = f"Add a case that expects {case.tool or 'no call'} to"
        name = await self.tasks.show(Prompt(title, "cases.toml"))
        if not name:
            return
        path = self._workspace.path / self._workspace.settings.environment.folders.expand(name)
        await asyncio.to_thread(append_case, path, case)
        self._show_notice(f"Saved. Run it with: toolchat tools check {name}")

    async def _fork_and_edit(self, step: AnyStep) -> None:
        self._turns.require_idle()
        if isinstance(step, MessageStep) and step.speaker == "user":
            await self._fork_with_message(step)
        elif isinstance(step, CallStep) and step.ended and step.request:
            await self._fork_with_result(step, step.ended)
        else:
            await self._fork_at(step)

    async def _fork_with_message(self, step: MessageStep) -> None:
        message = await self._edit("The message, in the fork", step.text)
        if message:
            info = await self._workspace.sessions.fork_before_message(self._info, self._trace, step)
            self.finish(Fork(info, message))

    async def _fork_with_result(self, step: CallStep, ended: ev.CallEnded) -> None:
        result = await self._edit(f"The result of {step.tool}, in the fork", ended.shown)
        if result is not None:
            library = self._workspace.sessions
            info = await library.fork_with_result(self._info, self._trace, step, result)
            self.finish(Fork(info))

    async def _fork_with_model(self, step: AnyStep) -> None:
        self._turns.require_idle()
        if await self._switch_model():
            await self._fork_at(step)

    async def _fork_at(self, step: AnyStep) -> None:
        info = await self._workspace.sessions.fork_at(self._info, self._trace, step)
        self.finish(Fork(info))

    async def _edit(self, title: str, text: str) -> str | None:
        editor = Editor(title, text, EditorAction("fork and send", keep_text))
        edited = await self.tasks.show(editor)
        if edited is None:
            return None
        return self._workspace.mask(edited)


def _compare_results(then: ev.CallEnded | None, now: ev.CallEnded) -> list[Block]:
    earlier = "" if then is None else then.result
    lines = difflib.unified_diff(
        earlier.split("\n"),
        now.result.split("\n"),
        fromfile="then",
        tofile="now",
        lineterm="",
    )
    diff = "\n".join(lines)
    if diff:
        blocks = section_blocks("What differs", diff, "diff")
    else:
        blocks = section_blocks("The result is the same", now.result)
    return blocks + section_blocks("For the developer", now.debug)
