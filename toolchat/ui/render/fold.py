"""Text that is folded into one line until it is clicked."""

from textual.strip import Strip

from toolchat.ui.render.block import Block
from toolchat.ui.render.line import make_line, to_strip
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.theme import MUTED
from toolchat.util.formatting import format_count

MAX_UNFOLDED_CHARS = 20_000


class Fold(Block):
    def __init__(self, title: str, *, is_open: bool) -> None:
        self._title = title
        self._is_open = is_open
        self._parts: list[str] = []
        self._chars = 0

    def append(self, text: str) -> None:
        self._parts.append(text)
        self._chars += len(text)
        self.invalidate()

    def set_open(self, is_open: bool) -> None:
        self._is_open = is_open
        self.invalidate()

    def click(self) -> None:
        self.set_open(not self._is_open)

    def draw(self, width: int) -> list[Strip]:
        arrow = "▾" if self._is_open else "▸"
        title = f"{arrow} {self._title}, {format_count(self._chars)} characters"
        rows = [to_strip(make_line((title, MUTED)), width)]
        if not self._is_open:
            return rows

        text = "".join(self._parts)[-MAX_UNFOLDED_CHARS:].strip()
        if self._chars > MAX_UNFOLDED_CHARS:
            text = f"(The inspector has the start.) …{text}"
        for block in wrapped_blocks(text, f"italic {MUTED}", ("  ", "")):
            rows += block.rows(width)
        return rows
