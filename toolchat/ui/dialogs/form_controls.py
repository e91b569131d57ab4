"""The widgets in which the fields of an MCP server's form are filled in."""

from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalGroup
from textual.content import Content
from textual.widget import Widget
from textual.widgets import OptionList, Select, Static

from toolchat.dialects.forms.fields import FormField
from toolchat.ui.dialogs.fields_dialog import Menu
from toolchat.ui.dialogs.line_endings import restore_endings, to_plain_lines
from toolchat.ui.dialogs.prompt import LineInput
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.text_box import TextBox, name_key

_NEWLINE_KEYS = ("shift+enter", "alt+enter", "ctrl+j")


class _AnswerBox(TextBox):
    """Leaves Enter to the dialog, since most answers are one line."""

    async def on_key(self, event: events.Key) -> None:
        key = name_key(event)
        if key == "enter":
            event.prevent_default()
        elif key in _NEWLINE_KEYS:
            event.stop()
            self.insert("\n")


class FormControl(VerticalGroup):
    """One field: its title and rules, the widget that takes its value, and its problem."""

    def __init__(self, field: FormField, widget: Widget) -> None:
        super().__init__()
        self.field = field
        self.widget = widget
        self._problem = Static(classes="error")
        self._problem.display = False

    def compose(self) -> ComposeResult:
        field = self.field
        details = f"{field.remark}  {field.description}".rstrip()
        label = safe_content(field.title, "bold") + safe_content(details, "$text-muted")
        yield Static(label, classes="label")
        yield self.widget
        yield self._problem

    @property
    def has_problem(self) -> bool:
        return self._problem.display

    def show_problem(self, problem: str | None) -> None:
        self._problem.update(safe_content(f"✗ {problem}"))
        self._problem.display = problem is not None

    def read(self) -> Any:
        """Return the value as it stands, which may be empty or unfit."""
        raise NotImplementedError


class _TextControl(FormControl):
    def __init__(self, field: FormField) -> None:
        self._default = "" if field.default is None else str(field.default)
        self._box = _AnswerBox(to_plain_lines(self._default))
        super().__init__(field, self._box)

    def on_mount(self) -> None:
        self._box.select_all()  # Typing replaces the default.

    def read(self) -> Any:
        return self.field.read_text(restore_endings(self._default, self._box.text))


class _SecretControl(FormControl):
    def __init__(self, field: FormField) -> None:
        self._line = LineInput(field.default or "", password=True)
        super().__init__(field, self._line)

    def read(self) -> Any:
        return self.field.read_text(self._line.value)


class _ChoiceControl(FormControl):
    def __init__(self, field: FormField) -> None:
        default = field.find_choice(field.default)
        self._menu = Menu(
            [(safe_content(choice.label), index) for index, choice in enumerate(field.choices)],
            prompt="(not chosen)",
            value=Select.NULL if default is None else default,
            compact=True,
        )
        super().__init__(field, self._menu)

    def read(self) -> Any:
        index = self._menu.selection
        return None if index is None else self.field.choices[index].value


class _CheckList(OptionList):
    """Textual's SelectionList shows what is chosen by colour alone."""

    BINDINGS = [Binding("space", "select", show=False)]

    def __init__(self, labels: list[str], checked: set[int]) -> None:
        self.checked = checked
        self._labels = labels
        super().__init__(*map(self._write_row, range(len(labels))), compact=True)

    def _write_row(self, index: int) -> Content:
        mark = "x" if index in self.checked else " "
        return safe_content(f"[{mark}] {self._labels[index]}")

    def action_select(self) -> None:
        index = self.highlighted
        if index is not None:
            self.checked ^= {index}
            self.replace_option_prompt_at_index(index, self._write_row(index))


class _ChoicesControl(FormControl):
    def __init__(self, field: FormField) -> None:
        defaults = set(field.default or ())
        checked = {index for index, choice in enumerate(field.choices) if choice.value in defaults}
        self._list = _CheckList([choice.label for choice in field.choices], checked)
        super().__init__(field, self._list)

    def read(self) -> Any:
        return [self.field.choices[index].value for index in sorted(self._list.checked)]


def make_control(field: FormField) -> FormControl:
    if field.kind == "choice":
        return _ChoiceControl(field)
    if field.kind == "choices":
        return _ChoicesControl(field)
    return _SecretControl(field) if field.is_secret else _TextControl(field)
