"""A box for several lines of text."""

from rich.text import Text
from textual import events
from textual.content import Content
from textual.widgets import TextArea

from toolchat.ui.keys import latin_key
from toolchat.util.text import visible_in_place

# As bindings these would go round by the app, and in a busy moment be overtaken by the letters
# typed after them.
_EDIT_ACTIONS = {
    "backspace": "delete_left",
    "delete": "delete_right",
    "left": "cursor_left",
    "right": "cursor_right",
    "home": "cursor_line_start",
    "end": "cursor_line_end",
    "ctrl+a": "cursor_line_start",
    "ctrl+e": "cursor_line_end",
    "ctrl+d": "delete_right",
    "ctrl+w": "delete_to_space",
    "ctrl+u": "delete_to_start_of_line",
    "ctrl+k": "delete_to_end_of_line_or_delete_line",
    # Ctrl+Z suspends toolchat. Terminals name readline's key for undo in several ways.
    "ctrl+underscore": "undo",
    "ctrl+shift+minus": "undo",
    "ctrl+slash": "undo",
    "ctrl+circumflex_accent": "redo",
    "ctrl+shift+6": "redo",
}
# Textual redoes with this key, but it approves in a dialog that can open at any moment.
_APPROVING_KEY = "ctrl+y"


def name_key(event: events.Key) -> str:
    """Name a key for a handler to compare, the same on every layout."""
    return latin_key(event.key) or event.key


class TextBox(TextArea):
    """Keeps whatever is pasted into it, but lets no control reach the terminal."""

    def __init__(self, text: str = "", *, placeholder: str | Content = "") -> None:
        super().__init__(text, highlight_cursor_line=False, placeholder=placeholder)
        self.cursor_blink = False

    @property
    def text_before_cursor(self) -> str:
        """This is the start of the cursor's line."""
        row, column = self.cursor_location
        return self.document.get_line(row)[:column]

    def get_line(self, line_index: int) -> Text:
        line = visible_in_place(self.document.get_line(line_index))
        return Text(line, end="", no_wrap=True)

    def replace_all(self, text: str) -> None:
        """Replace the text in a step that can be undone, and put the cursor at its end."""
        self.replace(text, (0, 0), self.document.end)
        self.move_cursor(self.document.end)

    async def on_key(self, event: events.Key) -> None:
        key = name_key(event)
        action = _EDIT_ACTIONS.get(key)
        if key == _APPROVING_KEY:
            event.stop()
        elif action is not None:
            event.stop()
            event.prevent_default()
            await self.run_action(action)

    def action_delete_to_space(self) -> None:
        """Delete the word before the cursor as a shell does, with its punctuation."""
        if not self.selection.is_empty or self.cursor_at_start_of_line:
            self.action_delete_left()
            return
        row, _ = self.cursor_location
        word_start = self.text_before_cursor.rstrip().rfind(" ") + 1
        self.delete((row, word_start), self.cursor_location)
