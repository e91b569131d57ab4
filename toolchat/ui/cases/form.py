"""The dialog in which a case's expectation is edited, and its file is named."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Static

from toolchat.core.errors import ToolchatError
from toolchat.devtools.cases.saving import NameTakenError
from toolchat.ui.dialogs.fields_dialog import FieldsDialog
from toolchat.ui.dialogs.frame import CLOSE_BINDING, make_frame
from toolchat.ui.dialogs.prompt import LineInput
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.ui.widgets.text_box import TextBox
from toolchat.util.text import visible

_HINTS = [KeyHint("^s", "save", "screen.save"), KeyHint("tab", "next", "app.focus_next")]
_CLOSE_AGAIN = "Your changes would be lost. Press Escape again to discard them."
_REPLACE = "Press Ctrl+S again to replace it, or give this one another name."


@dataclass(frozen=True)
class Entries:
    """What the form's fields hold."""

    expected: str | None
    """This is TOML. With None, the form has no box for it."""
    never: str | None
    name: str
    file: str


# This is told whether it may replace a case of the same name, and returns the notice to show.
Save = Callable[[Entries, bool], Awaitable[str]]


class CaseForm(FieldsDialog[str]):
    """Stays open, with all that was typed, until the case has been saved."""

    BINDINGS = [CLOSE_BINDING, Binding("ctrl+s", "save", priority=True)]
    DEFAULT_CSS = """
    CaseForm .dialog > TextBox { margin: 1 0; max-height: 40vh; }
    CaseForm .dialog > .muted { max-height: 4; }
    CaseForm Horizontal { height: 1; }
    CaseForm Horizontal > Static { width: 7; }
    CaseForm Horizontal > Input { width: 1fr; }
    CaseForm Horizontal:focus-within > Static { color: $primary; text-style: bold; }
    """

    def __init__(self, title: str, explanation: str, entries: Entries, save: Save) -> None:
        super().__init__()
        self._title = title
        self._explanation = explanation
        self._save = save
        self._given = entries
        self._expected = TextBox(entries.expected or "")
        self._never = LineInput(visible(entries.never or ""), "tools to forbid, such as fs.*, a.b")
        self._name_line = LineInput(visible(entries.name), "the prompt")
        self._file = LineInput(visible(entries.file))
        self._error = Static(classes="error")
        self._original = self._read()
        self._warned_of_loss: Entries | None = None
        self._warned_of_name: Entries | None = None
        self._is_saving = False

    def compose(self) -> ComposeResult:
        lines = {"Never": self._never, "Name": self._name_line, "File": self._file}
        if self._given.never is None:
            del lines["Never"]
        yield make_frame(
            self._title,
            Static(safe_content(self._explanation), classes="muted"),
            *([] if self._given.expected is None else [self._expected]),
            *(Horizontal(Static(label), line) for label, line in lines.items()),
            self._error,
            hints=_HINTS,
        )

    def _read(self) -> Entries:
        return Entries(
            expected=None if self._given.expected is None else self._expected.text,
            never=None if self._given.never is None else self._never.value,
            name=self._name_line.value.strip(),
            file=self._file.value.strip(),
        )

    async def on_input_submitted(self) -> None:
        await self.action_save()

    async def action_save(self) -> None:
        if self._is_saving:
            return
        entries = self._read()
        self._is_saving = True
        try:
            notice = await self._save(entries, entries == self._warned_of_name)
        except NameTakenError as error:
            self._warned_of_name = entries
            self._error.update(safe_content(f"{error} {_REPLACE}"))
        except ToolchatError as error:
            self._error.update(safe_content(str(error)))
        else:
            self.dismiss(notice)
            return
        self._is_saving = False

    async def action_dismiss(self, result: str | None = None) -> None:
        if self._read() in (self._original, self._warned_of_loss):
            self.dismiss(result)
        else:
            self._warned_of_loss = self._read()
            self._error.update(_CLOSE_AGAIN)
