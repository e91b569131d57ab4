"""Where the user types."""

from dataclasses import dataclass
from os.path import commonprefix

from textual import events
from textual.message import Message

from toolchat.ui.widgets import TextBox

# As bindings these would go round by the app, and in a busy moment be overtaken by the letters typed after them.
_EDITS = {
    "backspace": "delete_left",
    "delete": "delete_right",
    "left": "cursor_left",
    "right": "cursor_right",
    "home": "cursor_line_start",
    "end": "cursor_line_end",
}


class Composer(TextBox):
    @dataclass
    class Submitted(Message):
        text: str

    def __init__(self) -> None:
        super().__init__(placeholder="Ask something, or type / for commands")
        self.sent: list[str] = []
        self.completions: list[str] = []
        """What the word before the cursor could become."""
        self._steps_back = 0
        self._unsent = ""

    @property
    def before_cursor(self) -> str:
        row, column = self.cursor_location
        return self.document.get_line(row)[:column]

    def _take(self) -> str:
        text = self.text
        self.sent = [*(each for each in self.sent if each != text), text]
        self._steps_back = 0
        self.clear()
        return text

    def give_back(self, text: str) -> None:
        self.replace_all("\n".join(filter(None, [text, self.text])))

    async def _on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            if self.text.strip():
                self.post_message(self.Submitted(self._take()))
        elif event.key in _EDITS:
            await self.run_action(_EDITS[event.key])
        elif event.key in ("shift+enter", "alt+enter", "ctrl+j"):
            self.insert("\n")
        elif event.key == "tab" and self.completions:
            self._complete()
        elif event.key == "up" and self.navigator.is_first_wrapped_line(self.cursor_location):
            self._recall(1)
        elif event.key == "down" and self.navigator.is_last_wrapped_line(self.cursor_location):
            self._recall(-1)
        else:
            return
        event.stop()
        event.prevent_default()

    def _complete(self) -> None:

        word = self.before_cursor.rpartition(" ")[2]
        shared = commonprefix(self.completions)  # noqa: RUF071 - characters are what is meant
        row, column = self.cursor_location
        self.replace(
            shared if len(shared) > len(word) else self.completions[0], (row, column - len(word)), (row, column)
        )

    def _recall(self, steps: int) -> None:
        if 0 <= self._steps_back + steps <= len(self.sent):
            if not self._steps_back:
                self._unsent = self.text
            self._steps_back += steps
            self.replace_all(self.sent[-self._steps_back] if self._steps_back else self._unsent)
