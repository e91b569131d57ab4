"""A box for several lines of text."""

from rich.text import Text
from textual.content import Content
from textual.widgets import TextArea

from toolchat.util.text import visible_in_place


class TextBox(TextArea):
    """Keeps whatever is pasted into it, but lets no control reach the terminal."""

    def __init__(self, text: str = "", *, placeholder: str | Content = "") -> None:
        super().__init__(text, highlight_cursor_line=False, placeholder=placeholder)
        self.cursor_blink = False

    def get_line(self, line_index: int) -> Text:
        line = visible_in_place(self.document.get_line(line_index))
        return Text(line, end="", no_wrap=True)

    def replace_all(self, text: str) -> None:
        """Replace the text in a step that can be undone, and put the cursor at its end."""
        self.replace(text, (0, 0), self.document.end)
        self.move_cursor(self.document.end)
