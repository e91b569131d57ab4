"""A dialog that picks one value from a list."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from toolchat.core.errors import ToolchatError
from toolchat.ui.dialogs.dialog import Dialog
from toolchat.ui.dialogs.frame import CLOSE_BINDING, make_frame
from toolchat.ui.dialogs.fuzzy import rank
from toolchat.ui.dialogs.prompt import LineInput
from toolchat.ui.render.line import make_line, safe_content
from toolchat.ui.theme import ACCENT, MUTED
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.ui.widgets.row_list import LOADING_TEXT, MOVE_BINDINGS, RowList
from toolchat.util.text import visible

MAX_LABEL_COLUMN = 48
PAGE_ROWS = 12

_CURRENT_MARK = "● "

Value = TypeVar("Value")


@dataclass(frozen=True)
class Choice(Generic[Value]):
    value: Value
    label: str
    detail: str = ""


class Picker(Dialog[Value]):
    """Filters its choices as the user types, and is dismissed with the value of one."""

    BINDINGS = [
        CLOSE_BINDING,
        *MOVE_BINDINGS,
        Binding("pageup", f"move({-PAGE_ROWS})", show=False, priority=True),
        Binding("pagedown", f"move({PAGE_ROWS})", show=False, priority=True),
    ]

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice[Value]] | Callable[[], Awaitable[Sequence[Choice[Value]]]],
        *,
        current: Value | None = None,
        typed: str = "",
        placeholder: str = "Type to filter",
        read_typed: Callable[[str], Choice[Value] | None] = lambda _typed: None,
    ) -> None:
        """Choices that take time come from a function, which may raise ToolchatError.

        The `current` value is marked, and the cursor starts on it. `read_typed` may make one more
        choice of what has been typed, which is offered after those that match.
        """
        super().__init__()
        self._title = title
        self._source = choices
        self._current = current
        self._read_typed = read_typed
        self._choices: Sequence[Choice[Value]] = []
        self._empty_text = LOADING_TEXT
        self._label_column = 0
        self._filter = LineInput(visible(typed), placeholder=placeholder, select_on_focus=False)
        self._list = RowList(self._draw_choice)
        self._problem = Static()
        self._problem.display = False

    @property
    def chosen(self) -> Choice[Value] | None:
        """This is the choice under the cursor."""
        return self._list.current

    def compose(self) -> ComposeResult:
        hints = [KeyHint("enter", "choose", "screen.choose")]
        yield make_frame(self._title, self._filter, self._list, self._problem, hints=hints)

    def on_mount(self) -> None:
        if callable(self._source):
            self._show_choices([], LOADING_TEXT)
            self.run_worker(self._load_choices(self._source))
        else:
            self._show_choices(self._source)

    async def _load_choices(self, load: Callable[[], Awaitable[Sequence[Choice[Value]]]]) -> None:
        try:
            self._show_choices(await load())
        except ToolchatError as error:
            self._show_choices([], "")
            self._problem.update(safe_content(f"No list; type a name. {error}"))
            self._problem.display = True

    def _show_choices(
        self,
        choices: Sequence[Choice[Value]],
        empty_text: str = "Nothing matches.",
    ) -> None:
        self._choices = choices
        self._empty_text = empty_text
        longest_label = max((len(choice.label) for choice in self._choices), default=0)
        self._label_column = min(MAX_LABEL_COLUMN, longest_label)
        self._show_matches()

    def _draw_choice(self, choice: Choice[Value], _width: int) -> Text:
        row = make_line(choice.label.ljust(self._label_column), (f"  {choice.detail}", MUTED))
        if self._current is None:
            return row
        mark = _CURRENT_MARK if choice.value == self._current else " " * len(_CURRENT_MARK)
        return make_line((mark, ACCENT)) + row

    def _show_matches(self) -> None:
        typed = self._filter.value.strip()
        matches = self._find_matches(typed)
        values = [choice.value for choice in matches]
        cursor = 0
        if not typed and self._current is not None and self._current in values:
            cursor = values.index(self._current)
        self._list.show(matches, self._empty_text, cursor)

    def _find_matches(self, typed: str) -> list[Choice[Value]]:
        matches = rank(typed, self._choices, attrgetter("label"), attrgetter("detail"))
        is_listed = any(choice.label == typed for choice in matches)
        if typed and not is_listed:
            typed_choice = self._read_typed(typed)
            if typed_choice is not None:
                matches.append(typed_choice)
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
        if self.chosen is not None:
            self.dismiss(self.chosen.value)
