"""The shape that the sessions, inspector, tools and rules screens share."""

from collections.abc import Awaitable, Callable
from typing import ClassVar, Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content
from textual.screen import Screen
from textual.widget import Widget

from toolchat.ui.render.block import Block
from toolchat.ui.render.line import safe_content
from toolchat.ui.tasks import TaskRunner
from toolchat.ui.widgets.bar import Bar
from toolchat.ui.widgets.block_view import BlockView
from toolchat.ui.widgets.key_hint import KeyHint, format_hints
from toolchat.ui.widgets.row_list import RowList

MAX_HINTS_IN_A_ROW = 5

_BACK_HINT = KeyHint("esc", "back", "screen.dismiss")

Item = TypeVar("Item")
Result = TypeVar("Result")


class Browser(Screen[Result], Generic[Item, Result]):
    """Shows a list, and the detail of its current item. Escape dismisses it with None."""

    HINTS: ClassVar[tuple[KeyHint, ...]] = ()
    """The footer shows these. A subclass binds them itself."""

    BINDINGS = [
        Binding("escape", "dismiss", show=False),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
    ]

    def __init__(self, tasks: TaskRunner, *above_list: Widget) -> None:
        super().__init__()
        self.tasks = tasks
        self.rows = RowList(self.draw_row, classes="pane")
        self.detail = BlockView(classes="pane")
        self._heading = Bar()
        self._above_list = above_list
        self._last_action: Callable[[Item], Awaitable[None]] | None = None

    def draw_row(self, item: Item, width: int) -> Text:
        """Make an item's row with `make_line`. This is called for every frame that shows it."""
        raise NotImplementedError

    def describe(self, item: Item) -> list[Block]:
        """Make an item's detail, without any I/O. For one that needs it, override `show_detail`."""
        raise NotImplementedError

    def show_detail(self) -> None:
        item = self.rows.current
        self.detail.show([] if item is None else self.describe(item))

    def show_heading(self, title: str, subtitle: str, *right: str) -> None:
        left = Content.assemble((title, "bold $primary"), "   ", safe_content(subtitle))
        self._heading.show(left, *right)

    async def wait_for_rows(self) -> None:
        """Wait until the list is up to date. Override this if it is read in the background."""

    def start_on_current(self, action: Callable[[Item], Awaitable[None]]) -> None:
        """Start an action on the current item, if there is one."""
        # While the store is slow nothing shows that a key was taken, so it is pressed again.
        is_repeat = action == self._last_action and self.tasks.is_holding_input
        if not is_repeat:
            self._last_action = action
            self.tasks.start_action(self._run_on_current, action)

    async def _run_on_current(self, action: Callable[[Item], Awaitable[None]]) -> None:
        await self.wait_for_rows()
        if self.rows.current is not None and self.is_active:
            await action(self.rows.current)

    def finish(self, result: Result) -> None:
        """Dismiss the screen from an action, unless the user has left it meanwhile."""
        if self.is_active:
            self.dismiss(result)

    def compose(self) -> ComposeResult:
        yield self._heading
        yield from self._above_list
        yield Container(self.rows, self.detail, id="browser")
        hints = (_BACK_HINT, *self.HINTS)
        for start in range(0, len(hints), MAX_HINTS_IN_A_ROW):
            yield Bar(format_hints(*hints[start : start + MAX_HINTS_IN_A_ROW]))

    def on_row_list_moved(self) -> None:
        self.show_detail()

    def action_page(self, pages: int) -> None:
        self.detail.action_page(pages)
