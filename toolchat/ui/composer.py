"""Where the user types."""

from os.path import commonprefix

from textual import events
from textual.message import Message

from toolchat.ui.widgets import TextBox


class Composer(TextBox):
    class Submitted(Message):
        pass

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

    def take(self) -> str:
        text = self.text
        self.sent = [*(each for each in self.sent if each != text), text]
        self._steps_back = 0
        self.clear()
        return text

    def give_back(self, text: str) -> None:
        self.replace_all("\n".join(filter(None, [text, self.text])))

    async def _on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            self.post_message(self.Submitted())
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
