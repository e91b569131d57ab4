"""Views that know which of their rows have really been drawn."""

from collections.abc import Callable

from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip

from toolchat.ui.dialogs.approval.entry import Entry
from toolchat.ui.render.block import Block
from toolchat.ui.render.viewport import Position
from toolchat.ui.widgets.scrolling_view import ScrollingView


class WatchedView(ScrollingView, can_focus=False):
    """A row that is jumped over, or scrolled past between two frames, is never drawn."""

    class Seen(Message):
        """One more call has been seen in full."""

    def note_drawn(self, position: Position) -> None:
        """Take note that a row has gone to the screen."""
        raise NotImplementedError

    def mark_seen(self, entry: Entry) -> None:
        if not entry.is_seen:
            entry.is_seen = True
            self.post_message(self.Seen())

    def paint(self) -> None:
        super().paint()
        # A row that looks like the one before it would not be drawn, and so never be counted.
        self.refresh_rows(range(self.size.height))

    def render_lines(self, crop: Region) -> list[Strip]:
        lines = super().render_lines(crop)
        # Under another dialog, it is drawn only to be covered.
        if self.screen.is_active:
            for y, position in enumerate(self.visible_positions, self.gutter.top):
                if y in crop.line_range:
                    self.note_drawn(position)
        return lines


class DrawnRows:
    """Counts the rows of some blocks that have been drawn."""

    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks
        self._whole_blocks: set[int] = set()
        # Rows that were wrapped at different widths do not add up.
        self._rows: dict[tuple[int, int], set[int]] = {}

    def add(self, position: Position, width: int) -> None:
        rows = self._rows.setdefault((position.block, width), set())
        rows.add(position.row)
        if len(rows) == self.blocks[position.block].height(width):
            self._whole_blocks.add(position.block)

    @property
    def are_all(self) -> bool:
        return len(self._whole_blocks) == len(self.blocks)


class CallView(WatchedView):
    """Shows one call whole."""

    def __init__(self, on_drawn: Callable[[], None]) -> None:
        super().__init__(count_hidden=True)
        self._on_drawn = on_drawn
        self._entry: Entry | None = None
        self._drawn = DrawnRows([])

    def show_call(self, blocks: list[Block], entry: Entry | None) -> None:
        """The entry is seen once all the blocks have been drawn."""
        self._entry = entry
        self._drawn = DrawnRows(blocks)
        self.show(blocks)

    def note_drawn(self, position: Position) -> None:
        self._on_drawn()
        self._drawn.add(position, self.wrap_width)
        if self._entry is not None and self._drawn.are_all:
            self.mark_seen(self._entry)

    def count_rows(self, width: int, limit: int) -> int:
        """Count the rows at a width, but lay out no more than `limit` of them needs."""
        rows = 0
        for block in self.blocks:
            rows += block.height(width)
            if rows >= limit:
                return limit
        return rows
