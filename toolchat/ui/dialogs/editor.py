"""A dialog that edits several lines."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from toolchat.core.errors import CallError, ToolchatError
from toolchat.ui.dialogs.fields_dialog import FieldsDialog
from toolchat.ui.dialogs.frame import CLOSE_BINDING, make_frame
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.ui.widgets.text_box import TextBox

Result = TypeVar("Result")

_CLOSE_AGAIN = "Your changes would be lost. Press Escape again to discard them."


@dataclass(frozen=True)
class EditorAction(Generic[Result]):
    """One way to finish editing."""

    label: str
    convert: Callable[[str], Awaitable[Result]]
    """This makes the result from the text, or refuses it with ToolchatError or CallError."""


async def keep_text(text: str) -> str:
    """Convert nothing, for an action whose result is the text itself."""
    return text


class Editor(FieldsDialog[Result]):
    """Is dismissed with what an action makes of the text. If it is refused, the text stays."""

    BINDINGS = [
        CLOSE_BINDING,
        Binding("ctrl+s", "primary", priority=True),
        Binding("f5", "secondary", priority=True),
    ]

    def __init__(
        self,
        title: str,
        text: str,
        primary: EditorAction[Result],
        secondary: EditorAction[Result] | None = None,
        *,
        explanation: str = "",
        warns_of_loss: bool = True,
    ) -> None:
        """A caller that keeps `edited_text` itself has no need of `warns_of_loss`."""
        super().__init__()
        self._title = title
        self._primary = primary
        self._secondary = secondary
        self._explanation = explanation
        self._text_box = TextBox(text)
        self._error = Static(classes="error")
        self._warns_of_loss = warns_of_loss
        self._original = self._text_box.text
        self._text_warned_of: str | None = None

    @property
    def edited_text(self) -> str | None:
        """This is None if the box is unchanged or blank, and so holds nothing to lose."""
        text = self._text_box.text
        if text == self._original or not text.strip():
            return None
        return text

    def compose(self) -> ComposeResult:
        hints = [KeyHint("^s", self._primary.label, "screen.primary")]
        if self._secondary is not None:
            hints.append(KeyHint("f5", self._secondary.label, "screen.secondary"))
        explanation = Static(safe_content(self._explanation), classes="muted")
        yield make_frame(self._title, explanation, self._text_box, self._error, hints=hints)

    async def action_dismiss(self, result: Result | None = None) -> None:
        if self._warns_of_loss and self.edited_text not in (None, self._text_warned_of):
            self._text_warned_of = self.edited_text
            self._error.update(_CLOSE_AGAIN)
        else:
            self.dismiss(result)

    async def action_primary(self) -> None:
        await self._finish(self._primary)

    async def action_secondary(self) -> None:
        if self._secondary is not None:
            await self._finish(self._secondary)

    async def _finish(self, action: EditorAction[Result]) -> None:
        try:
            result = await action.convert(self._text_box.text)
        except (ToolchatError, CallError) as error:
            self._error.update(safe_content(str(error)))
        else:
            self.dismiss(result)
