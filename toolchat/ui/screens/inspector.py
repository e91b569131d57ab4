"""The inspector: a session's steps on a timeline, and the pages of each."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import ClassVar, Protocol

from rich.text import Text

from toolchat.core import events as ev
from toolchat.core.broadcast import Subscriber, Unsubscribe
from toolchat.core.errors import ToolchatError
from toolchat.devtools.cases import case_from_turn
from toolchat.engine.conversation import SessionStatus
from toolchat.engine.workspace import Workspace
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.trace import AnyStep, CallStep, MessageStep, RequestStep, Trace
from toolchat.ui.chat.turns import TurnRunner
from toolchat.ui.render.block import Block
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.screens import inspector_keys as keys
from toolchat.ui.screens.browser import SEARCH, SEARCH_LINE_HINTS, Browser
from toolchat.ui.screens.call_pages import list_call_pages
from toolchat.ui.screens.keyed import BACK
from toolchat.ui.screens.page import Page
from toolchat.ui.screens.request_pages import list_request_pages
from toolchat.ui.screens.step_actions import Fork, StepActions, find_editable_text
from toolchat.ui.screens.timeline import Timeline
from toolchat.ui.tasks import Refresher, TaskRunner
from toolchat.ui.theme import BAD
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.ui.widgets.tabs import format_tabs
from toolchat.util.formatting import pluralize

# Following a live session means reading all of it again.
MIN_SECONDS_BETWEEN_READS = 0.5


class LiveSession(Protocol):
    """The session on the main screen, which the inspector follows if it is the one inspected."""

    @property
    def status(self) -> SessionStatus: ...

    def subscribe(self, subscriber: Subscriber) -> Unsubscribe: ...


class Inspector(Browser[AnyStep, Fork]):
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
        start_call: int | None = None,
        search: str = "",
    ) -> None:
        """Call `load` before showing it.

        It opens where `search` first occurs, else on the call numbered `start_call`, else on the
        latest call. `switch_model` lets the user pick another model, and tells whether they did.
        """
        super().__init__(tasks)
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
        self._start_call = start_call
        self._start_search = search
        self._start_index = 0
        self._trace = Trace([])
        self._timeline = Timeline([])
        self._failure_indexes: list[int] = []
        self._read_revision = 0
        # Each kind of step keeps the page that it was turned to.
        self._page_titles: dict[type, str] = {}
        self._shown_place: tuple[int, str] | None = None
        self._shown_step: AnyStep | None = None
        self._subscriptions = ExitStack()
        self._refresher = Refresher(tasks, self._read_again)

    # The timeline

    async def load(self) -> None:
        await self._read()
        self._start_index = await asyncio.to_thread(self._find_start)

    async def _read(self) -> None:
        self._read_revision = self._conversation.status.revision
        self._trace = await self._library.read_trace(self._info.id)
        self._timeline = Timeline(self._trace.steps)
        self._failure_indexes = [i for i, step in enumerate(self._trace.steps) if step.failed]

    def _find_start(self) -> int:
        matching = self._trace.find_text(self._start_search) if self._start_search else []
        if matching:
            return matching[0]
        start = len(self._trace.steps) - 1
        for index, step in enumerate(self._trace.steps):
            if isinstance(step, CallStep):
                start = index
                if step.call.number == self._start_call:
                    break
        return start

    def on_mount(self) -> None:
        self._list_steps()
        self.rows.move_to(self._start_index)
        self.show_detail()
        if self._start_search:
            self.detail.resume_search(self._start_search)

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
        steps = self._trace.steps
        self.rows.update(steps, "Nothing has happened in this session yet.")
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

    # The pages

    def _list_pages(self, step: AnyStep) -> list[Page]:
        if isinstance(step, CallStep):
            return list_call_pages(step)
        if isinstance(step, RequestStep):
            return list_request_pages(self._trace, step)
        make_blocks = partial(wrapped_blocks, step.text)
        return [Page(step.speaker.capitalize(), make_blocks, lambda: step.text)]

    def _find_page_index(self, step: AnyStep) -> int:
        titles = [page.title for page in self._list_pages(step)]
        title = self._page_titles.get(type(step))
        return titles.index(title) if title in titles else 0

    def _find_page(self, step: AnyStep) -> Page:
        return self._list_pages(step)[self._find_page_index(step)]

    def show_detail(self) -> None:
        step = self.rows.current
        if step is None:
            return
        titles = [page.title for page in self._list_pages(step)]
        index = self._find_page_index(step)
        self.detail.border_title = format_tabs(titles, index, "screen.show_page")

        # A session only grows at its end, so a step keeps its row when it is read again.
        place = (self.rows.cursor, titles[index])
        if place != self._shown_place:
            search_text = self.detail.search_text
            self.detail.show_page(self.describe(step))
            if search_text:
                self.detail.resume_search(search_text)
            else:
                self.detail.reveal_end_of(self._find_page(step).opens_at_end_of)
        elif step != self._shown_step:
            self.detail.update_page(self.describe(step))
        self._shown_place = place
        self._shown_step = step

    def describe(self, item: AnyStep) -> list[Block]:
        try:
            return self._find_page(item).make_blocks()
        except ToolchatError as error:
            return wrapped_blocks(str(error), BAD)

    def action_show_page(self, index: int) -> None:
        step = self.rows.current
        if step is not None:
            pages = self._list_pages(step)
            self._page_titles[type(step)] = pages[index % len(pages)].title
            self.show_detail()
            self.show_hints()

    def action_next_page(self) -> None:
        self._turn_page(1)

    def action_previous_page(self) -> None:
        self._turn_page(-1)

    def _turn_page(self, pages: int) -> None:
        if self.rows.current is not None:
            self.action_show_page(self._find_page_index(self.rows.current) + pages)

    # Searching

    def search_on(self, direction: int) -> None:
        """After a page's last match comes the first in the next step that has one."""
        self.tasks.start_action(self._go_to_matching_step, direction)

    async def _go_to_matching_step(self, direction: int) -> None:
        indexes = await asyncio.to_thread(self._trace.find_text, self.detail.search_text)
        index = _find_next(indexes, self.rows.cursor, direction)
        if index is None:
            self.detail.wrap_search(direction)
            return
        self._page_titles.clear()
        self.rows.move_to(index)
        self.show_detail()
        if direction < 0:
            self.detail.wrap_search(direction)

    # The keys that apply

    def list_hints(self) -> list[KeyHint]:
        step = self.rows.current
        if step is None:
            return [BACK]
        if self.detail.is_typing:
            return [*SEARCH_LINE_HINTS]

        hints = [*self.match_hints, *self.fold_hints, self.switch_hint]
        if len(self._list_pages(step)) > 1:
            hints.append(keys.TURN_PAGE)
        hints += [keys.COPY._replace(label=self._label_copy(step)), SEARCH]
        if isinstance(step, CallStep) and not self._turns.is_busy:
            hints.append(keys.RUN_AGAIN)
        hints.append(self.zoom_hint)
        if self._find_next_failure() is not None:
            hints.append(keys.NEXT_FAILURE)
        if _find_request(step) is not None:
            hints.append(keys.COPY_AS_CURL)
        if not self._turns.is_busy:
            is_editable = find_editable_text(step) is not None
            hints.append(keys.FORK._replace(label="edit and fork") if is_editable else keys.FORK)
            hints.append(keys.FORK_WITH_MODEL)
        if case_from_turn(self._trace.steps, self.rows.cursor) is not None:
            hints.append(keys.SAVE_CASE)
        return [*hints, BACK]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "go_to_page":
            return not self.is_on_page
        # One hint stands for both arrows.
        return super().check_action(action.replace("previous_page", "next_page"), parameters)

    def _label_copy(self, step: AnyStep) -> str:
        if self.detail.selected is not None:
            return "copy this part"
        return self._find_page(step).copy_label

    def _find_next_failure(self) -> int | None:
        return _find_next(self._failure_indexes, self.rows.cursor, direction=1)

    # What the keys do

    def on_row_list_chosen(self) -> None:
        self.action_go_to_page()

    def action_go_to_page(self) -> None:
        self.show_detail()
        self.focus_pane(page=True)

    def action_next_failure(self) -> None:
        index = self._find_next_failure()
        if index is not None:
            self.rows.move_to(index)

    def action_copy(self) -> None:
        self.start_on_current(self._copy)

    def action_copy_as_curl(self) -> None:
        self.start_on_current(self._copy_as_curl)

    def action_run_again(self) -> None:
        self.start_on_current(self._run_again)

    def action_save_case(self) -> None:
        case = case_from_turn(self._trace.steps, self.rows.cursor)
        if case is not None:
            self.tasks.start_action(self._actions.save_case, case)

    def action_fork(self) -> None:
        self.start_on_current(self._fork)

    def action_fork_with_model(self) -> None:
        self.start_on_current(self._fork_with_model)

    async def _copy(self, step: AnyStep) -> None:
        section = self.detail.selected
        text = self._find_page(step).make_text() if section is None else section.text
        self.app.copy_to_clipboard(text)

    async def _copy_as_curl(self, step: AnyStep) -> None:
        request = _find_request(step)
        if request is not None:
            self.app.copy_to_clipboard(self._trace.curl(request))

    async def _run_again(self, step: AnyStep) -> None:
        if isinstance(step, CallStep):
            await self._actions.run_again(step)

    async def _fork(self, step: AnyStep) -> None:
        self._go_on_in(await self._actions.fork(self._trace, step))

    async def _fork_with_model(self, step: AnyStep) -> None:
        self._go_on_in(await self._actions.fork_with_model(self._trace, step))

    def _go_on_in(self, fork: Fork | None) -> None:
        if fork is not None:
            self.finish(fork)


def _find_next(indexes: Sequence[int], cursor: int, direction: int) -> int | None:
    """Find the nearest other index in one direction, going round at the end."""
    later = sorted(index for index in indexes if index > cursor)
    earlier = sorted(index for index in indexes if index < cursor)
    in_order = (later + earlier)[::direction]
    return in_order[0] if in_order else None


def _find_request(step: AnyStep) -> RequestStep | None:
    if isinstance(step, CallStep):
        return step.request
    return step if isinstance(step, RequestStep) else None
