"""The box in which the user writes a message."""

from os.path import commonprefix

from textual import events
from textual.message import Message

from toolchat.ui.widgets.text_box import TextBox

_NEWLINE_KEYS = ("shift+enter", "alt+enter", "ctrl+j")

# As bindings these would go round by the app, and in a busy moment be overtaken by the letters
# typed after them.
_EDIT_ACTIONS = {
    "backspace": "delete_left",
    "delete": "delete_right",
    "left": "cursor_left",
    "right": "cursor_right",
    "home": "cursor_line_start",
    "end": "cursor_line_end",
}


class Composer(TextBox):
    """Enter sends the draft, Up and Down recall earlier messages, and Tab completes a word."""

    class Submitted(Message):
        """The user has sent text that is not blank. The composer is already empty."""

        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    def __init__(self) -> None:
        super().__init__(placeholder="Ask something, or type / for commands")
        self.completions: list[str] = []
        """These are what the word before the cursor could become. A subclass keeps them fresh."""
        self._sent_messages: list[str] = []
        self._steps_back = 0
        self._draft_before_recall = ""

    @property
    def text_before_cursor(self) -> str:
        """This is the start of the cursor's line."""
        row, column = self.cursor_location
        return self.document.get_line(row)[:column]

    @property
    def whole_text(self) -> str:
        """This is the draft as it would be sent."""
        return self.text

    def paste(self, text: str) -> None:
        """Put typed or pasted text at the cursor."""
        self.insert(text)

    def add_earlier_messages(self, messages: list[str]) -> None:
        """Let Up reach these messages, oldest first, beyond the ones sent from this composer."""
        self._sent_messages = messages + self._sent_messages

    def forget_messages(self, messages: list[str]) -> None:
        """Put these messages out of the reach of Up."""
        forgotten = set(messages)
        self._sent_messages = [sent for sent in self._sent_messages if sent not in forgotten]
        self._steps_back = 0

    def restore(self, text: str) -> None:
        """Put back text that could not be sent, above whatever has been typed since."""
        parts = [part for part in (text, self.text) if part]
        self.replace_all("\n".join(parts))

    async def on_key(self, event: events.Key) -> None:
        key = event.key
        if key == "enter":
            self._submit()
        elif key in _EDIT_ACTIONS:
            await self.run_action(_EDIT_ACTIONS[key])
        elif key in _NEWLINE_KEYS:
            self.insert("\n")
        elif key == "tab" and self.completions:
            self._complete_word()
        elif key == "up" and self.navigator.is_first_wrapped_line(self.cursor_location):
            self._recall(self._steps_back + 1)
        elif key == "down" and self.navigator.is_last_wrapped_line(self.cursor_location):
            self._recall(self._steps_back - 1)
        else:
            return
        event.stop()
        event.prevent_default()

    def _submit(self) -> None:
        text = self.text
        if not text.strip():
            return
        self._sent_messages = [sent for sent in self._sent_messages if sent != text]
        self._sent_messages.append(text)
        self._steps_back = 0
        self.clear()
        self.post_message(self.Submitted(text))

    def _complete_word(self) -> None:
        """Extend the word as far as the completions agree, or else take the first of them."""
        word = self.text_before_cursor.rpartition(" ")[2]
        completion = commonprefix(self.completions)  # noqa: RUF071 - Characters are meant.
        if len(completion) <= len(word):
            completion = self.completions[0]
        row, column = self.cursor_location
        self.replace(completion, (row, column - len(word)), (row, column))

    def _recall(self, steps_back: int) -> None:
        """Show the message that was sent this many steps back. Zero steps back is the draft."""
        if not 0 <= steps_back <= len(self._sent_messages):
            return
        if self._steps_back == 0:
            self._draft_before_recall = self.text
        self._steps_back = steps_back
        if steps_back == 0:
            self.replace_all(self._draft_before_recall)
        else:
            self.replace_all(self._sent_messages[-steps_back])
