"""A list with a cursor, of any length: a row is made only when it is drawn."""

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

from toolchat.ui.lines.blocks import line, strip_of
from toolchat.ui.theme import ACCENT, MUTED

Item = TypeVar("Item")


class Rows(ScrollView, Generic[Item], can_focus=True):
    ALLOW_SELECT = False
    BINDINGS = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("home", "go(0)", show=False),
        Binding("end", "go(1000000000)", show=False),
        Binding("enter", "choose", show=False),
    ]

    class Moved(Message):
        pass

    class Chosen(Message):
        pass

    def __init__(self, draw: Callable[[Item, int], Text], classes: str = "") -> None:
        super().__init__(classes=classes)
        self.items: Sequence[Item] = []
        self.cursor = 0
        self.when_empty = "Loading…"
        self._draw = draw

    @property
    def current(self) -> Item | None:
        return self.items[self.cursor] if self.items else None

    def show(self, items: Sequence[Item], when_empty: str, cursor: int = 0) -> None:
        self.items, self.when_empty = items, when_empty
        self.virtual_size = Size(0, max(1, len(items)))
        self.refresh(layout=True)
        self.action_go(cursor)

    def action_go(self, position: int) -> None:
        self.cursor = max(0, min(position, len(self.items) - 1))
        self.call_after_refresh(self.scroll_to_region, Region(0, self.cursor, 1, 1), animate=False, immediate=True)
        self.refresh()
        self.post_message(self.Moved())

    def action_move(self, steps: int) -> None:
        self.action_go(self.cursor + steps)

    def action_choose(self) -> None:
        self.post_message(self.Chosen())

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) is not None and at.y + self.scroll_offset.y < len(self.items):
            self.action_go(at.y + self.scroll_offset.y)
            if event.chain == 2:
                self.action_choose()

    def render_line(self, y: int) -> Strip:
        position, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        text, style = line(("" if position or self.items else self.when_empty, MUTED)), self.rich_style
        if position < len(self.items):
            here = position == self.cursor
            text = Text.assemble(("› " if here else "  ", ACCENT), self._draw(self.items[position], width - 3))
            style += Style(bold=True, bgcolor=self.app.current_theme.surface) if here else Style()
        return strip_of(text, width).adjust_cell_length(width).apply_style(style)
