"""A list with a cursor."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from toolchat.ui.render.line import make_line, to_strip
from toolchat.ui.theme import ACCENT, MUTED

Item = TypeVar("Item")

LOADING_TEXT = "Loading…"

# A screen whose focus stays in a search box binds these too, and passes `move` on to its list.
MOVE_BINDINGS = (
    Binding("up", "move(-1)", show=False),
    Binding("down", "move(1)", show=False),
)

_CURSOR = "› "
_NO_CURSOR = "  "
_RIGHT_MARGIN = 1
_CONTEXT_ROWS = 1


class RowList(ScrollView, Generic[Item], can_focus=True):
    """Shows any number of items, one to a row. A row is made only when it is drawn."""

    ALLOW_SELECT = False

    # Without priority, a screen's key right behind one of these would act on the previous row.
    BINDINGS = [
        Binding("up", "move(-1)", show=False, priority=True),
        Binding("down", "move(1)", show=False, priority=True),
        Binding("home", "first", show=False, priority=True),
        Binding("end", "last", show=False, priority=True),
        Binding("enter", "choose", show=False),
    ]

    class Moved(Message):
        """The cursor has been placed or the items replaced, so `current` may be another."""

    class Chosen(Message):
        """Enter was pressed, or a row was clicked twice. In an empty list `current` is None."""

    def __init__(self, draw_row: Callable[[Item, int], Text], *, classes: str = "") -> None:
        """`draw_row` takes an item and a width, and must build its text with `make_line`."""
        super().__init__(classes=classes)
        self._draw_row = draw_row
        self._items: Sequence[Item] = []
        self._cursor = 0
        self._empty_text = LOADING_TEXT

    @property
    def cursor(self) -> int:
        return self._cursor

    @property
    def current(self) -> Item | None:
        if not self._items:
            return None
        return self._items[self._cursor]

    def show(self, items: Sequence[Item], empty_text: str, cursor: int = 0) -> None:
        """Replace the items. If there are none, `empty_text` is shown."""
        self._replace_items(items, empty_text)
        self.move_to(cursor)

    def update(self, items: Sequence[Item], empty_text: str) -> None:
        """Replace the items with a newer list of the same, and scroll nowhere."""
        self._replace_items(items, empty_text)
        self._place_cursor(self._cursor)

    def _replace_items(self, items: Sequence[Item], empty_text: str) -> None:
        self._items = items
        self._empty_text = empty_text
        self.virtual_size = Size(0, max(1, len(items)))
        self.refresh(layout=True)

    def move_to(self, index: int) -> None:
        """Put the cursor on an item, or on the nearest one if there is no such index."""
        self._place_cursor(index)
        self.call_after_refresh(self._scroll_to_cursor)

    def _place_cursor(self, index: int) -> None:
        self._cursor = max(0, min(index, len(self._items) - 1))
        self.refresh()
        self.post_message(self.Moved())

    def _scroll_to_cursor(self) -> None:
        """Show the rows beside the cursor too, so that it is plain where the list goes on."""
        top = max(0, self._cursor - _CONTEXT_ROWS)
        rows = Region(0, top, 1, self._cursor + _CONTEXT_ROWS + 1 - top)
        self.scroll_to_region(rows, animate=False, immediate=True)
        self.scroll_to_region(Region(0, self._cursor, 1, 1), animate=False, immediate=True)

    def on_resize(self) -> None:
        self.call_after_refresh(self._scroll_to_cursor)

    def action_move(self, steps: int) -> None:
        self.move_to(self._cursor + steps)

    def action_first(self) -> None:
        self.move_to(0)

    def action_last(self) -> None:
        self.move_to(len(self._items) - 1)

    def action_choose(self) -> None:
        self.post_message(self.Chosen())

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None:
            return
        index = offset.y + self.scroll_offset.y
        if index >= len(self._items):
            return
        self.move_to(index)
        if event.chain == 2:
            self.action_choose()

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        width = self.scrollable_content_region.width
        style = self.rich_style
        if self._items and index == self._cursor:
            style += Style(bold=True, bgcolor=self.app.current_theme.surface)
        strip = to_strip(self._draw_line(index, width), width)
        return strip.adjust_cell_length(width).apply_style(style)

    def _draw_line(self, index: int, width: int) -> Text:
        if index < len(self._items):
            marker = _CURSOR if index == self._cursor else _NO_CURSOR
            row = self._draw_row(self._items[index], width - len(marker) - _RIGHT_MARGIN)
            return Text.assemble((marker, ACCENT), row)
        if index == 0:
            return make_line((self._empty_text, MUTED))
        return make_line()
