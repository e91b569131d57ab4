"""The shape that every screen with a list and a page shares."""

from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content
from textual.widget import Widget

from toolchat.ui.render.block import Block
from toolchat.ui.render.line import safe_content
from toolchat.ui.screens.keyed import KeyedScreen
from toolchat.ui.screens.page_view import PageView
from toolchat.ui.tasks import TaskRunner
from toolchat.ui.widgets.bar import Bar
from toolchat.ui.widgets.key_hint import KeyHint, bind_also, bind_hints
from toolchat.ui.widgets.row_list import RowList

SWITCH_PANE = KeyHint("tab", "pane", "screen.switch_pane", "move to the other pane")
SEARCH = KeyHint("/", "search", "screen.search", "search the page")
NEXT_MATCH = KeyHint("n", "next match", "screen.next_match")
PREVIOUS_MATCH = KeyHint("N", "previous", "screen.previous_match", "previous match")
ZOOM = KeyHint("z", "zoom", "screen.zoom", "give the page the whole screen, or take that back")
SCROLL = KeyHint("pgup pgdn", "scroll the page")

PAGE_KEYS = (SWITCH_PANE, SEARCH, NEXT_MATCH, PREVIOUS_MATCH, ZOOM)

# The search line binds these itself.
SEARCH_LINE_HINTS = (KeyHint("enter", "done"), KeyHint("esc", "close", "screen.back"))

Item = TypeVar("Item")
Result = TypeVar("Result")


class Browser(KeyedScreen[Result], Generic[Item, Result]):
    """Shows a list, and a page on its current item. Escape dismisses it with None."""

    HORIZONTAL_BREAKPOINTS = [(0, "-stacked"), (140, "-side-by-side")]

    BINDINGS = [
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
        *bind_hints(*PAGE_KEYS),
        *bind_also(SWITCH_PANE, "shift+tab"),
        *bind_also(SEARCH, "^f"),
    ]

    def __init__(self, tasks: TaskRunner, *above_list: Widget) -> None:
        super().__init__()
        self.tasks = tasks
        self.rows = RowList(self.draw_row, classes="pane")
        self.detail = PageView(classes="pane")
        self._heading = Bar()
        self._above_list = above_list
        self._is_zoomed = False
        self._was_on_page = False
        self._last_action: Callable[[Item], Awaitable[None]] | None = None

    def compose(self) -> ComposeResult:
        yield self._heading
        yield from self._above_list
        yield Container(self.rows, self.detail, id="browser")
        yield self.footer

    # What a subclass provides

    def draw_row(self, item: Item, width: int) -> Text:
        """Make an item's row with `make_line`. This is called for every frame that shows it."""
        raise NotImplementedError

    def describe(self, item: Item) -> list[Block]:
        """Make an item's page, without any I/O. For one that needs it, override `show_detail`."""
        raise NotImplementedError

    def show_detail(self) -> None:
        item = self.rows.current
        self.detail.show_page([] if item is None else self.describe(item))

    async def wait_for_rows(self) -> None:
        """Wait until the list is up to date. Override this if it is read in the background."""

    def search_on(self, direction: int) -> None:
        """Go on from the page's last match, or back from its first."""
        self.detail.wrap_search(direction)

    @property
    def list_focus(self) -> Widget:
        """This has the focus while the keys go to the list."""
        return self.rows

    # What a subclass uses

    def show_heading(self, title: str, subtitle: str, *right: str) -> None:
        left = Content.assemble((title, "bold $primary"), "   ", safe_content(subtitle))
        self._heading.show(left, *right)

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

    @property
    def is_on_page(self) -> bool:
        return self.focused is self.detail

    @property
    def switch_hint(self) -> KeyHint:
        return SWITCH_PANE._replace(label="list") if self.is_on_page else SWITCH_PANE

    @property
    def zoom_hint(self) -> KeyHint:
        return ZOOM._replace(label="unzoom") if self._is_zoomed else ZOOM

    @property
    def match_hints(self) -> list[KeyHint]:
        return [NEXT_MATCH, PREVIOUS_MATCH] if self.detail.search_text else []

    @property
    def fold_hints(self) -> list[KeyHint]:
        return self.detail.fold_hints if self.is_on_page else []

    @property
    def page_hints(self) -> list[KeyHint]:
        return [*self.match_hints, *self.fold_hints, self.switch_hint, SEARCH, self.zoom_hint]

    # Messages and keys

    def on_row_list_moved(self) -> None:
        self.show_detail()
        self.show_hints()

    def on_page_view_changed(self) -> None:
        self.show_hints()

    def on_block_view_search_changed(self) -> None:
        self.show_hints()

    def on_page_view_matches_ended(self, ended: PageView.MatchesEnded) -> None:
        self.search_on(ended.direction)

    def focus_pane(self, *, page: bool) -> None:
        self.set_class(self._is_zoomed and page, "-only-page")
        self.set_class(self._is_zoomed and not page, "-only-list")
        self.set_focus(self.detail if page else self.list_focus)
        self.show_hints()

    def action_switch_pane(self) -> None:
        self.focus_pane(page=not self.is_on_page)

    def action_zoom(self) -> None:
        self._is_zoomed = not self._is_zoomed
        if self._is_zoomed:
            self._was_on_page = self.is_on_page
        self.focus_pane(page=self._is_zoomed or self._was_on_page)

    def action_page(self, pages: int) -> None:
        self.detail.action_page(pages)

    def action_search(self) -> None:
        self.focus_pane(page=True)
        self.detail.open_search()

    def action_next_match(self) -> None:
        self.detail.action_next_match(1)

    def action_previous_match(self) -> None:
        self.detail.action_next_match(-1)

    def action_back(self) -> None:
        """Undo one thing at a time: the search, the zoom, the move to the page, and the screen."""
        if self.detail.has_search_line:
            self.detail.close_search()
        elif self._is_zoomed:
            self.action_zoom()
        elif self.is_on_page:
            self.focus_pane(page=False)
        else:
            self.dismiss()
