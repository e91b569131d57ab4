"""A dialog that edits several lines."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from toolchat.core.errors import CallError, ToolchatError
from toolchat.ui.dialogs.dialog import Dialog
from toolchat.ui.dialogs.frame import CLOSE_BINDING, make_frame
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.ui.widgets.text_box import TextBox

Result = TypeVar("Result")


@dataclass(frozen=True)
class EditorAction(Generic[Result]):
    """One way to finish editing."""

    label: str
    convert: Callable[[str], Awaitable[Result]]
    """This makes the result from the text, or refuses it with ToolchatError or CallError."""


async def keep_text(text: str) -> str:
    """Convert nothing, for an action whose result is the text itself."""
    return text


class Editor(Dialog[Result]):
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
    ) -> None:
        super().__init__()
        self._title = title
        self._primary = primary
        self._secondary = secondary
        self._explanation = explanation
        self._text_box = TextBox(text)
        self._error = Static(classes="error")

    def compose(self) -> ComposeResult:
        hints = [KeyHint("^s", self._primary.label, "screen.primary")]
        if self._secondary is not None:
            hints.append(KeyHint("f5", self._secondary.label, "screen.secondary"))
        explanation = Static(safe_content(self._explanation), classes="muted")
        yield make_frame(self._title, explanation, self._text_box, self._error, hints=hints)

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
