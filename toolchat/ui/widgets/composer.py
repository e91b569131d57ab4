"""The box in which the user writes a message."""

from textual import events
from textual.message import Message

from toolchat.ui.widgets.folding_box import FoldingBox
from toolchat.ui.widgets.text_box import name_key

_NEWLINE_KEYS = ("shift+enter", "alt+enter", "ctrl+j")


class Composer(FoldingBox):
    """Enter sends the draft, and Up and Down recall earlier messages."""

    class Submitted(Message):
        """The user has sent text that is not blank. The composer is already empty."""

        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    def __init__(self) -> None:
        super().__init__(placeholder="Ask something. / lists commands, and @ attaches a file.")
        self._recallable: list[str] = []
        self._steps_back = 0
        self._draft_before_recall = ""
        self.unseen_draft = ""
        """This was offered, and Up has yet to reach it."""

    @property
    def unsent_texts(self) -> list[str]:
        """These would be lost if toolchat ended now."""
        if self._steps_back == 0:
            return [self.whole_text]
        if self._shows_earlier_message:
            return [self._draft_before_recall]
        return [self._draft_before_recall, self.whole_text]

    @property
    def _shows_earlier_message(self) -> bool:
        return self._steps_back > 0 and self.whole_text == self._recallable[-self._steps_back]

    def add_earlier_messages(self, messages: list[str]) -> None:
        """Let Up reach these messages, oldest first, beyond the ones sent from this composer."""
        self._recallable = messages + self._recallable

    def remember(self, text: str) -> None:
        """Make a text the first that Up recalls."""
        self.forget_messages([text])
        self._recallable.append(text)

    def forget_messages(self, messages: list[str]) -> None:
        """Put these messages out of the reach of Up."""
        self._stop_recalling()
        forgotten = set(messages)
        self._recallable = [text for text in self._recallable if text not in forgotten]

    def _stop_recalling(self) -> None:
        """What is shown becomes the draft. Up reaches the one that it has displaced."""
        was_recalling = self._steps_back > 0
        self._steps_back = 0
        if was_recalling and self._draft_before_recall.strip():
            self.remember(self._draft_before_recall)

    def return_to_draft(self) -> None:
        """Leave a recalled message, unless it has been changed and so is the draft now."""
        if self._shows_earlier_message:
            self.recall(-self._steps_back)
        self._stop_recalling()

    def restore(self, text: str) -> None:
        """Put back text that could not be sent, above whatever has been typed since."""
        parts = [part for part in (text, self.whole_text) if part]
        self.load("\n".join(parts))

    def take_draft(self) -> str:
        """Empty the composer, and return what it held. Up brings that back."""
        text = self.whole_text
        if text.strip():
            self.remember(text)
        self.clear()
        return text

    def submit(self) -> None:
        if self.whole_text.strip():
            self.post_message(self.Submitted(self.take_draft()))

    async def on_key(self, event: events.Key) -> None:
        key = name_key(event)
        if key == "enter":
            self.submit()
        elif key in _NEWLINE_KEYS:
            self.insert("\n")
        elif key == "up" and self.navigator.is_first_wrapped_line(self.cursor_location):
            self.recall(1)
        elif key == "down" and self.navigator.is_last_wrapped_line(self.cursor_location):
            self.recall(-1)
        else:
            return
        event.stop()
        event.prevent_default()

    def recall(self, steps: int) -> None:
        """Go this many messages further back. After the latest one comes the draft."""
        steps_back = self._steps_back + steps
        if not 0 <= steps_back <= len(self._recallable):
            return
        if self._steps_back == 0:
            self._draft_before_recall = self.whole_text
        self._steps_back = steps_back
        text = self._recallable[-steps_back] if steps_back else self._draft_before_recall
        self.load(text)
        if text == self.unseen_draft:
            self.unseen_draft = ""
