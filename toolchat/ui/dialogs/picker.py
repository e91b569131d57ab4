"""Dialogs that pick one value from a list."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Input

from toolchat.core.errors import ToolchatError
from toolchat.ui.dialogs.dialog import Dialog
from toolchat.ui.dialogs.frame import CLOSE_BINDING, make_frame
from toolchat.ui.render.line import make_line
from toolchat.ui.theme import MUTED
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.ui.widgets.row_list import LOADING_TEXT, MOVE_BINDINGS, RowList

MAX_LABEL_COLUMN = 48

Value = TypeVar("Value")


@dataclass(frozen=True)
class Choice(Generic[Value]):
    value: Value
    label: str
    detail: str = ""

    def matches(self, typed: str) -> bool:
        """Tell whether every typed word is in the label or the detail, in any letter case."""
        text = f"{self.label} {self.detail}".lower()
        return all(word in text for word in typed.lower().split())


class Picker(Dialog[Value]):
    """Filters its choices as the user types, and is dismissed with the value of one."""

    BINDINGS = [CLOSE_BINDING, *MOVE_BINDINGS]

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice[Value]] | Callable[[], Awaitable[Sequence[Choice[Value]]]],
    ) -> None:
        """Choices that take time come from a function, which may raise ToolchatError."""
        super().__init__()
        self._title = title
        self._source = choices
        self._choices: Sequence[Choice[Value]] = []
        self._empty_text = LOADING_TEXT
        self._label_column = 0
        self._filter = Input(placeholder="Type to filter")
        self._list = RowList(self._draw_choice)

    def compose(self) -> ComposeResult:
        hints = [KeyHint("enter", "choose", "screen.choose")]
        yield make_frame(self._title, self._filter, self._list, hints=hints)

    def on_mount(self) -> None:
        self._show_matches()  # Until it has been shown something, the list has no height.
        self.run_worker(self._load_choices())

    async def _load_choices(self) -> None:
        try:
            self._choices = await self._source() if callable(self._source) else self._source
        except ToolchatError as error:
            self._empty_text = f"No list; type a name. {error}"
        else:
            self._empty_text = "Nothing matches."
        longest_label = max((len(choice.label) for choice in self._choices), default=0)
        self._label_column = min(MAX_LABEL_COLUMN, longest_label)
        self._show_matches()

    def _draw_choice(self, choice: Choice[Value], _width: int) -> Text:
        return make_line(choice.label.ljust(self._label_column), (f"  {choice.detail}", MUTED))

    def _show_matches(self) -> None:
        self._list.show(self._find_matches(self._filter.value.strip()), self._empty_text)

    def _find_matches(self, typed: str) -> list[Choice[Value]]:
        matches = [choice for choice in self._choices if choice.matches(typed)]
        # A value that was typed in full comes first.
        matches.sort(key=lambda choice: choice.value != typed)
        return matches

    def on_input_changed(self) -> None:
        self._show_matches()

    def on_input_submitted(self) -> None:
        self.action_choose()

    def on_row_list_chosen(self) -> None:
        self.action_choose()

    def action_move(self, steps: int) -> None:
        self._list.action_move(steps)

    def action_choose(self) -> None:
        choice = self._list.current
        if choice is not None:
            self.dismiss(choice.value)


class FreeTextPicker(Picker[str]):
    """Also offers whatever has been typed, after the choices that match it."""

    def _find_matches(self, typed: str) -> list[Choice[str]]:
        matches = super()._find_matches(typed)
        is_listed = any(choice.value == typed for choice in matches)
        if typed and not is_listed:
            matches.append(Choice(typed, typed, "as typed"))
        return matches
