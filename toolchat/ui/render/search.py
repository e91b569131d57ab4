"""Finds a literal text in blocks. Matches are counted without drawing, and placed when in sight."""

import re
import time
from collections import deque
from typing import NamedTuple

from toolchat.ui.render.block import Block
from toolchat.ui.render.matches import BlockMatches
from toolchat.ui.render.viewport import Position, Viewport
from toolchat.util.text import visible


class Match(NamedTuple):
    """A block's index, and the match's index among those of that block."""

    block: int
    ordinal: int


def compile_query(query: str, *, ignore_case: bool = False) -> re.Pattern[str]:
    """Case is also ignored if the query has no capital letter."""
    flags = re.IGNORECASE if ignore_case or query == query.lower() else re.NOFLAG
    return re.compile(re.escape(visible(query)), flags)


class Search:
    """Counts a few blocks at a time, outwards from an origin. The first match becomes current."""

    def __init__(
        self, pattern: re.Pattern[str], viewport: Viewport, origin: Position | None
    ) -> None:
        """Without an origin, the search runs backwards from the end."""
        self._pattern = pattern
        self.current: Match | None = None
        self._viewport = viewport
        self._origin = origin
        self._counts: dict[int, int] = {}
        self._peeked: Block | None = None
        self._placed: dict[int, BlockMatches] = {}

        self._block_count = len(viewport.blocks)
        self._uncounted = deque(range(self._block_count))
        if origin is None:
            self._uncounted.reverse()
        else:
            self._uncounted.rotate(-origin.block)

    @property
    def is_counting(self) -> bool:
        return bool(self._uncounted)

    @property
    def total(self) -> int:
        return sum(self._counts.values())

    @property
    def number(self) -> int:
        """The current match's place among all, from 1."""
        if self.current is None:
            return 0
        earlier = sum(count for index, count in self._counts.items() if index < self.current.block)
        return earlier + self.current.ordinal + 1

    def count(self, seconds: float) -> None:
        """Count at least one block, and go on for about this long."""
        self._follow_length()
        deadline = time.monotonic() + seconds
        while self._uncounted:
            index = self._uncounted.popleft()
            self._count_block(index)
            if self.current is None and index in self._counts:
                self._select(self._first_match_in(index))
            if time.monotonic() >= deadline:
                break
        if self.current is None and self._counts and not self._uncounted:
            self._select(Match(min(self._counts), 0))

    def place_matches(self, indexes: set[int]) -> dict[int, BlockMatches]:
        """Place the matches of the blocks in sight, and take in any change to those blocks."""
        self._follow_length()
        placed = {index: self._place(index) for index in indexes}
        self._placed = dict(placed)
        self._replace_lost_match()
        return placed

    def step(self, direction: int) -> None:
        """Go to the next match for 1, or to the previous one for -1."""
        self._follow_length()
        if self.current is None:
            self._select(self._neighbour(-1, direction))
            return
        block, ordinal = self.current
        if 0 <= ordinal + direction < self._counts.get(block, 0):
            self._select(Match(block, ordinal + direction))
        else:
            self._select(self._neighbour(block, direction))

    def locate(self) -> Position | None:
        """Return the row in which the current match starts."""
        if self.current is None:
            return None
        block, ordinal = self.current
        return Position(block, self._place(block).row_of(ordinal))

    def abandon(self) -> None:
        """Close a fold that was opened only to show the current match."""
        self._select(None)

    def _replace_lost_match(self) -> None:
        if self.current is None:
            return
        if self.current.ordinal >= self._counts.get(self.current.block, 0):
            self._select(self._neighbour(self.current.block + 1, -1))

    def _select(self, match: Match | None) -> None:
        self.current = match
        block = None if match is None else self._viewport.blocks[match.block]
        if self._peeked is not None and self._peeked is not block:
            self._peeked.peek(False)
        if block is not None:
            block.peek(True)
        self._peeked = block

    def _neighbour(self, block: int, direction: int) -> Match | None:
        """Return the nearest match outside a block. After the last one comes the first."""
        if not self._counts:
            return None
        if direction > 0:
            later = [index for index in self._counts if index > block]
            return Match(min(later or self._counts), 0)
        earlier = [index for index in self._counts if index < block]
        index = max(earlier or self._counts)
        return Match(index, self._counts[index] - 1)

    def _first_match_in(self, index: int) -> Match | None:
        if self._origin is None:
            return Match(index, self._counts[index] - 1)
        if index != self._origin.block or self._origin.row == 0:
            return Match(index, 0)
        ordinal = self._place(index).first_from(self._origin.row)
        return None if ordinal is None else Match(index, ordinal)

    def _place(self, index: int) -> BlockMatches:
        block = self._viewport.blocks[index]
        width = self._viewport.width
        known = self._placed.get(index)
        if known is None or known.rows is not block.rows(width):
            self._placed[index] = BlockMatches(block, width, self._pattern)
            self._count_block(index)
        return self._placed[index]

    def _count_block(self, index: int) -> None:
        text = self._viewport.blocks[index].search_text(self._viewport.width)
        count = len(self._pattern.findall(text))
        if count:
            self._counts[index] = count
        else:
            self._counts.pop(index, None)

    def _follow_length(self) -> None:
        length = len(self._viewport.blocks)
        if length > self._block_count:
            # What was the last block may have grown before others came after it.
            self._uncounted += range(max(0, self._block_count - 1), length)
        elif length < self._block_count:
            self._uncounted = deque(index for index in self._uncounted if index < length)
            self._counts = {index: count for index, count in self._counts.items() if index < length}
        self._block_count = length
