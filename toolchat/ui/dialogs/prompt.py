"""A dialog that asks for one line."""

from textual import events, on
from textual.app import ComposeResult
from textual.message import Message
from textual.widgets import Input, Static

from toolchat.ui.dialogs.dialog import Dialog
from toolchat.ui.dialogs.frame import CLOSE_BINDING, make_frame
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.util.text import visible


class LineInput(Input):
    """Textual's own would drop all of a paste but its first line."""

    class LinesJoined(Message):
        """A paste had several lines."""

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.prevent_default()
        lines = [line for line in event.text.splitlines() if line.strip()]
        self.replace(visible(" ".join(lines)), *self.selection)
        if len(lines) > 1:
            self.post_message(self.LinesJoined())


class Prompt(Dialog[str]):
    """Is dismissed with the line, which may be empty."""

    BINDINGS = [CLOSE_BINDING]

    def __init__(self, title: str, value: str = "", *, secret: bool = False) -> None:
        super().__init__()
        self._title = title
        self._input = LineInput(visible(value), password=secret)
        self._remark = Static(classes="muted")
        self._remark.display = False

    def compose(self) -> ComposeResult:
        hints = [KeyHint("enter", "confirm", "screen.confirm")]
        yield make_frame(self._title, self._input, self._remark, hints=hints)

    @on(LineInput.LinesJoined)
    def _say_that_lines_were_joined(self) -> None:
        self._remark.update("This takes one line, so the pasted lines were joined with spaces.")
        self._remark.display = True

    def on_input_submitted(self) -> None:
        self.action_confirm()

    def action_confirm(self) -> None:
        self.dismiss(self._input.value)
