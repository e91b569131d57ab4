"""The general dialogs: pick one, type a line, edit a text, read a page."""

import time
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Static

from toolchat.errors import ToolchatError
from toolchat.text import visible
from toolchat.toolbox.namespace import CallError
from toolchat.ui.lines.blocks import Block, line
from toolchat.ui.lines.rows import Rows
from toolchat.ui.lines.view import BlockView
from toolchat.ui.theme import MUTED
from toolchat.ui.widgets import Bar, Hint, TextBox, foreign, hints

GUARD_SECONDS = 0.3
"""A key that was already on its way when a dialog opened approves nothing."""
CANCEL = Binding("escape", "dismiss", show=False)
MOVES = [Binding("up", "move(-1)", show=False), Binding("down", "move(1)", show=False)]


def frame(title: str, *children: Widget, keys: tuple[Hint, ...] = (), tall: bool = False) -> Vertical:
    box = Vertical(
        *children, Bar(hints(*keys, ("esc", "close", "screen.dismiss"))), classes="dialog tall" if tall else "dialog"
    )
    box.border_title = foreign(title)
    return box


class Choice(NamedTuple):
    value: str
    label: str
    detail: str = ""


class Picker(ModalScreen[str]):
    BINDINGS = [CANCEL, *MOVES]

    def __init__(
        self, title: str, choices: list[Choice] | Callable[[], Awaitable[list[Choice]]], *, free: bool = False
    ) -> None:
        """With `free`, what is typed can be chosen too."""
        super().__init__()
        self._title, self._source, self._free = title, choices, free
        self._choices: list[Choice] = []
        self._when_empty, self._column = "Loading…", 0
        self._filter, self._rows = Input(placeholder="Type to filter"), Rows(self._row)

    def compose(self) -> ComposeResult:
        yield frame(self._title, self._filter, self._rows, keys=(("enter", "choose", "screen.choose"),))

    def on_mount(self) -> None:
        self.run_worker(self._load())

    async def _load(self) -> None:
        try:
            self._choices = await self._source() if callable(self._source) else self._source
            self._when_empty = "Nothing matches."
        except ToolchatError as error:
            self._when_empty = f"No list; type a name. {error}"
        self._column = min(48, max((len(choice.label) for choice in self._choices), default=0))
        self.on_input_changed()

    def _row(self, choice: Choice, width: int) -> Text:
        return line(choice.label.ljust(self._column), (f"  {choice.detail}", MUTED))

    def on_input_changed(self) -> None:
        typed = self._filter.value.strip()
        found = [
            c for c in self._choices if all(word in f"{c.label} {c.detail}".lower() for word in typed.lower().split())
        ]
        found.sort(key=lambda choice: choice.value != typed)
        if self._free and typed and not (found and found[0].value == typed):
            found.append(Choice(typed, typed, "as typed"))
        self._rows.show(found, self._when_empty)

    def action_move(self, steps: int) -> None:
        self._rows.action_move(steps)

    def action_choose(self) -> None:
        if choice := self._rows.current:
            self.dismiss(choice.value)

    on_input_submitted = on_rows_chosen = action_choose


class Prompt(ModalScreen[str]):
    BINDINGS = [CANCEL]

    def __init__(self, title: str, value: str = "", *, secret: bool = False) -> None:
        super().__init__()
        self._title, self._input = title, Input(visible(value), password=secret)

    def compose(self) -> ComposeResult:
        yield frame(self._title, self._input, keys=(("enter", "confirm", "screen.confirm"),))

    def action_confirm(self) -> None:
        self.dismiss(self._input.value)

    on_input_submitted = action_confirm


class Editor(ModalScreen[Any]):
    """Dismissed with what an action makes of the text. If the action refuses it, the text stays."""

    BINDINGS = [CANCEL, Binding("ctrl+s", "confirm(0)", priority=True), Binding("f5", "confirm(1)", priority=True)]

    def __init__(
        self, title: str, text: str, actions: dict[str, Callable[[str], Awaitable[Any]]], about: str = ""
    ) -> None:
        super().__init__()
        self._title, self._actions, self._about = title, actions, about
        self._box, self._error = TextBox(text), Static(classes="error")

    def compose(self) -> ComposeResult:
        named = zip(("^s", "f5"), self._actions, strict=False)
        keys = tuple((key, label, f"screen.confirm({n})") for n, (key, label) in enumerate(named))
        yield frame(self._title, Static(foreign(self._about), classes="muted"), self._box, self._error, keys=keys)

    async def action_confirm(self, number: int) -> None:
        try:
            for action in list(self._actions.values())[number : number + 1]:
                self.dismiss(await action(self._box.text))
        except (ToolchatError, CallError) as error:
            self._error.update(foreign(str(error)))


async def as_it_is(text: str) -> str:
    return text


class Reader(ModalScreen[bool]):
    """With `confirm`, Ctrl+Y does that and dismisses with True."""

    BINDINGS = [CANCEL, Binding("ctrl+y", "confirm", show=False)]

    def __init__(self, title: str, blocks: list[Block], *, confirm: str = "") -> None:
        super().__init__()
        self._title, self._confirm, self._opened = title, confirm, time.monotonic()
        self._view = BlockView(counts=True, id="page")
        self._view.blocks = blocks

    def compose(self) -> ComposeResult:
        keys = (("^y", self._confirm, "screen.confirm"),) if self._confirm else ()
        yield frame(self._title, self._view, keys=keys, tall=True)

    def action_confirm(self) -> None:
        if self._confirm and time.monotonic() - self._opened > GUARD_SECONDS:
            self.dismiss(True)
