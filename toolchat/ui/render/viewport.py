"""Scrolls through blocks from an anchor, so that no frame or resize needs all their heights."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from toolchat.ui.render.block import Block

MIN_WIDTH = 4


class Position(NamedTuple):
    """A block's index, and a row in that block."""

    block: int
    row: int


class Viewport:
    """Knows which rows are in sight. The blocks may change between any two calls."""

    def __init__(self, blocks: list[Block], *, follow: bool) -> None:
        """With `follow`, it keeps to the end whenever it has been scrolled there."""
        self.blocks = blocks
        self.width = MIN_WIDTH
        self._follow = follow
        # This is the first row in sight, or None while the viewport keeps to the end.
        self._anchor: Position | None = None
        self.reset()

    def reset(self) -> None:
        if self._follow:
            self.scroll_to_end()
        else:
            self.scroll_to_block(0)

    def scroll_to(self, position: Position) -> None:
        self._anchor = position

    def scroll_to_block(self, index: int) -> None:
        self._anchor = Position(index, 0)

    def scroll_to_end(self) -> None:
        self._anchor = None

    @property
    def keeps_to_end(self) -> bool:
        return self._anchor is None

    def reveal(self, index: int, height: int) -> None:
        """Scroll as little as is needed to show a block, or its start if it is too tall."""
        visible = self.find_visible_rows(height)
        first = Position(index, 0)
        block_height = self.blocks[index].height(self.width)
        if not visible or first < visible[0] or block_height > height:
            self.scroll_to_block(index)
        elif Position(index, block_height - 1) > visible[-1]:
            self.scroll_from(first, block_height - height)

    def reveal_row(self, position: Position, height: int) -> None:
        """Stay if the row is well in sight, and otherwise show it with some rows above it."""
        visible = self.find_visible_rows(height)
        # What starts in the last row may go on below it.
        if position in visible[:-1]:
            self._anchor = visible[0]
        else:
            self.scroll_from(position, -(height // 3))

    def scroll_from(self, top: Position, rows: int) -> None:
        """Scroll some rows down from `top`, or up if the number is negative."""
        if rows < 0:
            passed = list(islice(self._rows_before(top), -rows))
        else:
            passed = list(islice(self._rows_from(top), rows + 1))
        self._anchor = passed[-1] if passed else top

    def find_visible_rows(self, height: int) -> list[Position]:
        """Fill the height from the anchor, or from the end if too few rows follow the anchor."""
        if self._anchor is not None:
            positions = list(islice(self._rows_from(self._anchor), height + 1))
            if len(positions) > height:
                return positions[:height]
            if self._follow:
                self.scroll_to_end()

        end = Position(len(self.blocks), 0)
        positions = list(islice(self._rows_before(end), height))
        positions.reverse()
        return positions

    def has_rows_after(self, position: Position) -> bool:
        return any(self._rows_from(Position(position.block, position.row + 1)))

    def has_rows_before(self, position: Position) -> bool:
        return any(self._rows_before(position))

    def count_rows_before(self, position: Position) -> int:
        """Count exactly, which measures every block on that side."""
        return self._total_height(self.blocks[: position.block]) + position.row

    def count_rows_after(self, position: Position) -> int:
        """Count exactly, which measures every block on that side."""
        return self._total_height(self.blocks[position.block :]) - position.row - 1

    def _total_height(self, blocks: list[Block]) -> int:
        return sum(block.height(self.width) for block in blocks)

    def _rows_from(self, start: Position) -> Iterator[Position]:
        first_row = start.row
        for index in range(start.block, len(self.blocks)):
            for row in range(first_row, self.blocks[index].height(self.width)):
                yield Position(index, row)
            first_row = 0

    def _rows_before(self, end: Position) -> Iterator[Position]:
        """Walk upwards, from the row above `end`."""
        last_index = min(end.block, len(self.blocks) - 1)
        for index in range(last_index, -1, -1):
            row_count = self.blocks[index].height(self.width)
            if index == end.block:
                row_count = min(row_count, end.row)
            for row in reversed(range(row_count)):
                yield Position(index, row)
