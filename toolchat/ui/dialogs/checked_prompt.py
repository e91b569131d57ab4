"""A dialog that asks for one line, and stays open until that line has passed a check."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from textual import work
from textual.app import ComposeResult
from textual.widgets import Static

from toolchat.core.errors import ToolchatError
from toolchat.ui.dialogs.dialog import Dialog
from toolchat.ui.dialogs.frame import CLOSE_BINDING, make_frame
from toolchat.ui.dialogs.prompt import LineInput
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.util.text import visible

Result = TypeVar("Result")


class CheckedPrompt(Dialog[Result]):
    """Is dismissed with what the check makes of the line. Escape also cancels a check."""

    BINDINGS = [CLOSE_BINDING]

    def __init__(
        self,
        title: str,
        check: Callable[[str], Awaitable[Result]],
        *,
        note: str,
        value: str = "",
        secret: bool = False,
        check_at_once: bool = False,
    ) -> None:
        """`note` stands under the line, until the message of a ToolchatError replaces it."""
        super().__init__()
        self._title = title
        self._check = check
        self._check_at_once = check_at_once
        self._input = LineInput(visible(value), password=secret, select_on_focus=not check_at_once)
        self._note = Static(safe_content(note, "$text-muted"))

    def compose(self) -> ComposeResult:
        hints = [KeyHint("enter", "confirm", "screen.confirm")]
        yield make_frame(self._title, self._input, self._note, hints=hints)

    def on_mount(self) -> None:
        if self._check_at_once:
            self.action_confirm()

    def on_input_submitted(self) -> None:
        self.action_confirm()

    def action_confirm(self) -> None:
        self._note.update(safe_content("Trying it…", "$text-muted"))
        self._run_check()

    @work(exclusive=True)
    async def _run_check(self) -> None:
        try:
            result = await self._check(self._input.value.strip())
        except ToolchatError as error:
            self._note.update(safe_content(f"✗ {error}", "$error"))
            if self._input.password:  # It cannot be read, so it is replaced and not corrected.
                self._input.select_all()
            return
        if self.is_active:
            self.dismiss(result)
        else:  # Textual would close the screen that covers this one.
            self._note.update(safe_content("It works. Enter goes on.", "$text-muted"))
