"""Passing words above the composer."""

from textual.widgets import Static

from toolchat.core.events import Level
from toolchat.ui.render.line import safe_content

_MARKS: dict[Level, str] = {"info": "·", "warning": "!", "error": "✗"}
_STYLES: dict[Level, str] = {"info": "$text-muted", "warning": "$warning", "error": "$error"}


class Hint(Static):
    """Shows one hint at a time, and takes no room without one."""

    def __init__(self) -> None:
        super().__init__()
        self.text: str | None = None
        self._level: Level = "info"

    def show(self, text: str, level: Level) -> None:
        self.text = text
        self._level = level
        self.update(safe_content(f"{_MARKS[level]} {text}", _STYLES[level]))
        self.display = True

    def clear(self) -> None:
        if self.text is not None:
            self.text = None
            self.display = False

    def clear_unless_problem(self) -> None:
        """A problem stays while the user types, since it may say how to correct the line."""
        if self._level == "info":
            self.clear()
