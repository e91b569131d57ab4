"""Small widgets that several screens use."""

from typing import Any

from rich.text import Text
from textual.content import Content
from textual.widget import Widget
from textual.widgets import TextArea

from toolchat.text import visible, visible_in_place

Hint = tuple[str, str, str]
"""A key, what it does, and the action that a click runs."""


def foreign(text: str, style: str = "") -> Content:
    """Text from a user, model or tool: never markup, never a control."""
    return Content.styled(visible(text), style) if style else Content(visible(text))


class Bar(Widget):
    """One line with a left and a right end. When space is short, the right one's first parts go."""

    ALLOW_SELECT = False

    def __init__(self, left: Content | None = None, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._left, self._right = left or Content(), list[str]()

    def show(self, left: Content, *right: str) -> None:
        parts = [visible(part) for part in right if part]
        if not left.is_same(self._left) or parts != self._right:
            self._left, self._right = left, parts
            self.refresh()

    def render(self) -> Content:
        parts, width = list(self._right), self.size.width
        while parts and self._left.cell_length + Content("   ".join(parts)).cell_length + 3 > width:
            parts.pop(0)
        right = Content.styled("   ".join(parts), "$text-muted")
        return self._left.truncate(width - right.cell_length, ellipsis=True, pad=True) + right


def hints(*keys: Hint) -> Content:
    parts = (
        f"[b]{key}[/] [@click={action}]{label}[/]" if action else f"[b]{key}[/] [$text-muted]{label}[/]"
        for key, label, action in keys
    )
    return Content.from_markup("  ".join(parts))


class TextBox(TextArea):
    """Takes several lines, and keeps what is pasted into it from reaching the terminal as controls."""

    def __init__(self, text: str = "", **options: Any) -> None:
        super().__init__(text, highlight_cursor_line=False, **options)
        self.cursor_blink = False

    def get_line(self, line_index: int) -> Text:
        return Text(visible_in_place(self.document.get_line(line_index)), end="", no_wrap=True)

    def replace_all(self, text: str) -> None:
        self.replace(text, (0, 0), self.document.end)
        self.move_cursor(self.document.end)
