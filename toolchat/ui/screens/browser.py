"""The shape that the sessions, inspector, tools and rules screens share: a list, and its current item."""

from typing import TYPE_CHECKING, Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content
from textual.screen import Screen
from textual.widget import Widget

from toolchat.errors import ToolchatError
from toolchat.ui.lines.blocks import Block, words
from toolchat.ui.lines.rows import Rows
from toolchat.ui.lines.view import BlockView
from toolchat.ui.theme import BAD
from toolchat.ui.widgets import Bar, Hint, foreign, hints

if TYPE_CHECKING:
    from toolchat.ui.controller import Controller

Item = TypeVar("Item")


def bound(*keys: Hint) -> list[Binding]:
    """The bindings for the keys that a screen shows as hints."""
    return [
        Binding(key.replace("^", "ctrl+"), action.removeprefix("screen."), show=False, priority=True)
        for key, _, action in keys
        if action
    ]


class Browser(Screen[None], Generic[Item]):
    KEYS: tuple[Hint, ...] = ()
    BINDINGS = [
        Binding("escape", "dismiss", show=False),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
    ]

    def __init__(self, controller: "Controller", *above: Widget) -> None:
        super().__init__()
        self.controller, self._above = controller, above
        self.rows, self.detail, self._heading = Rows(self.row, "pane"), BlockView(classes="pane"), Bar()

    def row(self, item: Item, width: int) -> Text:
        raise NotImplementedError

    def describe(self, item: Item) -> list[Block]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield from (self._heading, *self._above, Container(self.rows, self.detail, id="browser"))
        keys = (("esc", "back", "screen.dismiss"), *self.KEYS)
        yield from (Bar(hints(*keys[start : start + 5])) for start in range(0, len(keys), 5))

    def show_heading(self, title: str, about: str = "", *right: str) -> None:
        self._heading.show(Content.assemble((title, "bold $primary"), "   ", foreign(about)), *right)

    def on_rows_moved(self) -> None:
        try:
            self.detail.show([] if (item := self.rows.current) is None else self.describe(item))
        except ToolchatError as error:
            self.detail.show(words(str(error), BAD))

    def action_page(self, pages: int) -> None:
        self.detail.action_page(pages)
