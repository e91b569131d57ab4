"""Shows a trace's steps on a timeline, and the pages of each."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from rich.text import Text
from textual.binding import Binding

from toolchat.core.diagnosis import Diagnosis
from toolchat.core.errors import ToolchatError
from toolchat.sessions.trace import AnyStep, CallStep, MessageStep, RequestStep, Trace
from toolchat.ui.render.block import Block
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.screens.browser import PAGE_KEYS, SCROLL, SEARCH, SEARCH_LINE_HINTS, Browser
from toolchat.ui.screens.call_pages import list_call_pages
from toolchat.ui.screens.keyed import BACK
from toolchat.ui.screens.page import Page
from toolchat.ui.screens.page_view import FOLD, FOLD_ALL, SELECT
from toolchat.ui.screens.request_pages import RECEIVED_PAGE, REQUEST_PAGE, list_request_pages
from toolchat.ui.screens.timeline import Timeline
from toolchat.ui.tasks import TaskRunner
from toolchat.ui.theme import BAD
from toolchat.ui.widgets.key_hint import KeyHint, bind_hints
from toolchat.ui.widgets.tabs import format_tabs

TURN_PAGE = KeyHint("←→", "tabs", "screen.next_page", "turn to the previous or the next tab")
COPY = KeyHint("y", "copy", "screen.copy", "copy the page's text, or the selected part's")
NEXT_FAILURE = KeyHint("f", "next failure", "screen.next_failure")
COPY_AS_CURL = KeyHint("c", "copy as curl", "screen.copy_as_curl", "copy the request as curl")

READING_KEYS = (
    *(SELECT, TURN_PAGE, SCROLL, *PAGE_KEYS, FOLD, FOLD_ALL),
    *(COPY, NEXT_FAILURE, COPY_AS_CURL),
)

Result = TypeVar("Result")


class TraceBrowser(Browser[AnyStep, Result]):
    """It only reads, so the trace need not be of a stored session."""

    BINDINGS = [
        Binding("enter", "go_to_page", show=False, priority=True),
        Binding("left", "previous_page", show=False, priority=True),
        Binding("right", "next_page", show=False, priority=True),
        *bind_hints(COPY, NEXT_FAILURE, COPY_AS_CURL),
    ]

    def __init__(self, tasks: TaskRunner, trace: Trace) -> None:
        super().__init__(tasks)
        # Each kind of step keeps the page that it was turned to.
        self._page_titles: dict[type, str] = {}
        self._shown_place: tuple[int, str] | None = None
        self._shown_step: AnyStep | None = None
        self._fault: Diagnosis | None = None
        self.take_trace(trace)

    # The timeline

    def take_trace(self, trace: Trace) -> None:
        self.trace = trace
        self._timeline = Timeline(trace.steps)
        self._failure_indexes = [index for index, step in enumerate(trace.steps) if step.failed]

    def draw_row(self, item: AnyStep, width: int) -> Text:
        return self._timeline.draw_row(item, width)

    # The pages

    def _list_pages(self, step: AnyStep) -> list[Page]:
        if isinstance(step, CallStep):
            return list_call_pages(step)
        if isinstance(step, RequestStep):
            is_faulty = self._fault is not None and self._fault.request == step.number
            return list_request_pages(self.trace, step, self._fault if is_faulty else None)
        make_blocks = partial(wrapped_blocks, step.text)
        return [Page(_name_speaker(step), make_blocks, lambda: step.text)]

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
                self.detail.reveal_mark()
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

    def go_to_fault(self, fault: Diagnosis) -> None:
        """Show the bytes that a fault points to. They stay marked until another fault is shown."""
        step = find_faulty_step(self.trace, fault)
        if step is None:
            return
        self._fault = fault
        self._page_titles.pop(type(step), None)
        if isinstance(step, RequestStep):
            self._page_titles[RequestStep] = RECEIVED_PAGE if fault.line else REQUEST_PAGE
        self._shown_place = None
        self.detail.close_search()
        self.rows.move_to(next(i for i, each in enumerate(self.trace.steps) if each is step))
        self.show_detail()

    # Searching

    def search_on(self, direction: int) -> None:
        """After a page's last match comes the first in the next step that has one."""
        self.tasks.start_action(self._go_to_matching_step, direction)

    async def _go_to_matching_step(self, direction: int) -> None:
        indexes = await asyncio.to_thread(self.trace.find_text, self.detail.search_text)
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

    def list_main_hints(self, step: AnyStep) -> list[KeyHint]:
        """List a subclass's keys that the footer should have room for."""
        return []

    def list_other_hints(self, step: AnyStep) -> list[KeyHint]:
        return []

    def list_hints(self) -> list[KeyHint]:
        step = self.rows.current
        if step is None:
            return [BACK]
        if self.detail.is_typing:
            return [*SEARCH_LINE_HINTS]

        hints = [*self.match_hints, *self.fold_hints, self.switch_hint]
        if len(self._list_pages(step)) > 1:
            hints.append(TURN_PAGE)
        hints += [COPY._replace(label=self._label_copy(step)), SEARCH]
        hints += self.list_main_hints(step)
        if self._find_next_failure() is not None:
            hints.append(NEXT_FAILURE)
        if find_request(step) is not None:
            hints.append(COPY_AS_CURL)
        return [*hints, *self.list_other_hints(step), self.zoom_hint, BACK]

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

    async def _copy(self, step: AnyStep) -> None:
        section = self.detail.selected
        text = self._find_page(step).make_text() if section is None else section.text
        self.app.copy_to_clipboard(text)

    async def _copy_as_curl(self, step: AnyStep) -> None:
        request = find_request(step)
        if request is not None:
            self.app.copy_to_clipboard(self.trace.curl(request))


def _name_speaker(step: MessageStep) -> str:
    return step.speaker if step.speaker == "toolchat" else step.speaker.capitalize()


def _find_next(indexes: Sequence[int], cursor: int, direction: int) -> int | None:
    """Find the nearest other index in one direction, going round at the end."""
    later = sorted(index for index in indexes if index > cursor)
    earlier = sorted(index for index in indexes if index < cursor)
    in_order = (later + earlier)[::direction]
    return in_order[0] if in_order else None


def find_faulty_step(trace: Trace, fault: Diagnosis) -> RequestStep | CallStep | None:
    """Find the request if the fault has a place in its bytes, and otherwise prefer the call."""
    request = None
    if 0 < fault.request <= len(trace.requests):
        request = trace.requests[fault.request - 1]
    call = None if fault.call is None else trace.find_call(fault.call)
    if fault.pointer or fault.line:
        return request or call
    return call or request


def find_request(step: AnyStep) -> RequestStep | None:
    if isinstance(step, CallStep):
        return step.request
    return step if isinstance(step, RequestStep) else None
