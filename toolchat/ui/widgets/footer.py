"""The row of keys at the bottom of a screen."""

from textual.content import Content
from textual.widget import Widget

from toolchat.ui.widgets.key_hint import HINT_SEPARATOR, KeyHint, format_hints


class Footer(Widget):
    """Shows as many whole hints as fit in one row, so the most useful must come first.

    Escape is the way out, so it is dropped last, wherever it stands.
    """

    ALLOW_SELECT = False

    def __init__(self, *hints: KeyHint, pinned: KeyHint | None = None) -> None:
        """The pinned hint stays at the right end, whichever others are dropped."""
        super().__init__()
        self._hints = hints
        self._pinned = Content() if pinned is None else format_hints(pinned)

    def show_hints(self, *hints: KeyHint) -> None:
        if hints != self._hints:
            self._hints = hints
            self.refresh()

    def render(self) -> Content:
        if not self._pinned:
            return self._fit_hints(self.size.width)
        pinned_start = self.size.width - self._pinned.cell_length
        hints = self._fit_hints(pinned_start - len(HINT_SEPARATOR))
        return hints.pad_right(pinned_start - hints.cell_length) + self._pinned

    def _fit_hints(self, room: int) -> Content:
        for count in range(len(self._hints), -1, -1):
            way_out = [hint for hint in self._hints[count:] if hint.key == "esc"]
            row = format_hints(*self._hints[:count], *way_out)
            if row.cell_length <= room:
                return row
        return Content()
