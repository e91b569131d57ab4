"""The chat's composer, which also edits earlier messages and has a terminal's keys."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from textual import events
from textual.message import Message

from toolchat.ui.chat.completing_composer import CompletingComposer
from toolchat.ui.widgets.text_box import name_key

_EDIT_STEPS = {"alt+up": -1, "ctrl+up": -1, "alt+down": 1, "ctrl+down": 1}


@dataclass(frozen=True)
class Editing:
    index: int
    """This counts the user's messages in the session, from zero."""
    count: int
    original: str
    draft: str
    """The composer held this before, and will again."""


class ChatComposer(CompletingComposer):
    """It handles its keys without bindings, so that they act in the order they were typed."""

    class Resubmitted(Message):
        """The user has sent this text in place of an earlier message."""

        def __init__(self, index: int, text: str) -> None:
            super().__init__()
            self.index = index
            self.text = text

    class EditingChanged(Message):
        """The composer's `editing` is another now."""

    class DraftCleared(Message):
        """Ctrl+C has emptied the composer."""

    class ActionRequested(Message):
        """A key had nothing to do in the draft, and so means this action of the screen."""

        def __init__(self, action: str) -> None:
            super().__init__()
            self.action = action

    def __init__(self, list_messages: Callable[[], Sequence[str]]) -> None:
        """`list_messages` returns what the user has sent in the session, oldest first."""
        super().__init__()
        self.is_turn_running = False
        self.first_message: str | None = None
        """Tab puts this suggestion into an empty draft."""
        self.editing: Editing | None = None
        self._list_messages = list_messages

    @property
    def unsent_texts(self) -> list[str]:
        if self.editing is None:
            return super().unsent_texts
        if self.whole_text == self.editing.original:
            return [self.editing.draft]
        return [self.editing.draft, self.whole_text]

    async def on_key(self, event: events.Key) -> None:
        if self._act_on(name_key(event)):
            event.stop()
            event.prevent_default()

    def _act_on(self, key: str) -> bool:
        is_empty = not self.text
        if key in _EDIT_STEPS:
            self._step_through_messages(_EDIT_STEPS[key])
        elif key == "escape" and self.editing is not None and not self.is_list_open:
            self.cancel_editing()
        elif key == "ctrl+c":
            self._interrupt()
        elif key == "ctrl+d" and is_empty and self.editing is None:
            self.post_message(self.ActionRequested("quit_if_idle"))
        elif key == "end" and is_empty:
            self.post_message(self.ActionRequested("follow"))
        elif key == "tab" and is_empty and self.first_message is not None:
            self.replace_all(self.first_message)
        else:
            return False
        return True

    def _interrupt(self) -> None:
        if self.is_turn_running or (not self.text and self.editing is None):
            self.post_message(self.ActionRequested("interrupt"))
        elif self.selected_text:
            self.action_copy()
            self.move_cursor(self.cursor_location)
        elif self.editing is not None:
            self.cancel_editing()
        else:
            self.close_list()
            self.take_draft()
            self.post_message(self.DraftCleared())

    # Editing an earlier message

    def edit_message(self, index: int, text: str | None = None) -> None:
        """Set the draft aside and edit a message, starting from `text` if that is given."""
        self.cancel_editing()
        self.return_to_draft()
        messages = self._list_messages()
        self._set_editing(Editing(index, len(messages), messages[index], self.whole_text))
        self.load(text or messages[index])

    def cancel_editing(self) -> None:
        """Bring the draft back. If the message was changed, Up recalls that."""
        if self.editing is None:
            return
        if self.whole_text != self.editing.original:
            self.take_draft()
        self.load(self.editing.draft)
        self._set_editing(None)

    def submit(self) -> None:
        if self.editing is None:
            super().submit()
        elif self.whole_text.strip():
            self.post_message(self.Resubmitted(self.editing.index, self.take_draft()))
            self.cancel_editing()

    def recall(self, steps: int) -> None:
        # An Up too many must not replace the message that is being edited.
        if self.editing is None:
            super().recall(steps)

    def restore(self, text: str) -> None:
        if self.editing is None:
            super().restore(text)
        else:
            draft = "\n".join(part for part in (text, self.editing.draft) if part)
            self.editing = replace(self.editing, draft=draft)

    def _step_through_messages(self, step: int) -> None:
        """After the latest message comes the draft."""
        count = len(self._list_messages())
        index = step + (count if self.editing is None else self.editing.index)
        if index >= count:
            self.cancel_editing()
        elif index >= 0:
            self.edit_message(index)

    def _set_editing(self, editing: Editing | None) -> None:
        self.editing = editing
        self.post_message(self.EditingChanged())
