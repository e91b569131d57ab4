"""A dialog that asks for one line."""

from textual.app import ComposeResult
from textual.widgets import Input

from toolchat.ui.dialogs.dialog import Dialog
from toolchat.ui.dialogs.frame import CLOSE_BINDING, make_frame
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.util.text import visible


class Prompt(Dialog[str]):
    """Is dismissed with the line, which may be empty."""

    BINDINGS = [CLOSE_BINDING]

    def __init__(self, title: str, value: str = "", *, secret: bool = False) -> None:
        super().__init__()
        self._title = title
        self._input = Input(visible(value), password=secret)

    def compose(self) -> ComposeResult:
        hints = [KeyHint("enter", "confirm", "screen.confirm")]
        yield make_frame(self._title, self._input, hints=hints)

    def on_input_submitted(self) -> None:
        self.action_confirm()

    def action_confirm(self) -> None:
        self.dismiss(self._input.value)
