"""The one-row bar that headers, status lines and footers are made of."""

from textual.content import Content
from textual.widget import Widget

from toolchat.util.text import visible

_SEPARATOR = "   "


class Bar(Widget):
    """Has a left and a right end. When space is short, the right one's first parts are dropped."""

    ALLOW_SELECT = False

    def __init__(self, left: Content | None = None) -> None:
        super().__init__()
        self._left = left or Content()
        self._right_parts: list[str] = []

    def show(self, left: Content, *right: str | None) -> None:
        """Replace both ends. Parts of the right one that are empty or None are left out."""
        right_parts = [visible(part) for part in right if part]
        if left.is_same(self._left) and right_parts == self._right_parts:
            return
        self._left = left
        self._right_parts = right_parts
        self.refresh()

    def render(self) -> Content:
        width = self.size.width
        right = self._fit_right_end(width - self._left.cell_length - len(_SEPARATOR))
        left = self._left.truncate(width - right.cell_length, ellipsis=True, pad=True)
        return left + right

    def _fit_right_end(self, room: int) -> Content:
        for start in range(len(self._right_parts)):
            right = Content.styled(_SEPARATOR.join(self._right_parts[start:]), "$text-muted")
            if right.cell_length <= room:
                return right
        return Content()
