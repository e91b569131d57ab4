"""The height of every block: a guess at first, and the truth once the block has been in sight."""

from bisect import bisect_right
from itertools import accumulate

from toolchat.ui.render.block import GAP, Block

# Heights are also summed in groups of this many, so that no frame adds them all up.
_GROUP_SIZE = 256


class Heights:
    def __init__(self) -> None:
        self._width = 0
        self._blocks: list[Block] = []
        self._heights: list[int] = []
        self._group_heights: list[int] = []

    @property
    def total(self) -> int:
        return sum(self._group_heights)

    def update(self, blocks: list[Block], width: int) -> None:
        """Guess the heights of the blocks that are new at the end, or of all for a new width."""
        kept = self._count_unchanged(blocks) if width == self._width else 0
        self._width = width
        self._blocks[kept:] = blocks[kept:]
        self._heights[kept:] = [block.estimate_height(width) for block in blocks[kept:]]

        first_group = kept // _GROUP_SIZE
        starts = range(first_group * _GROUP_SIZE, len(blocks), _GROUP_SIZE)
        self._group_heights[first_group:] = [
            sum(self._heights[start : start + _GROUP_SIZE]) for start in starts
        ]

    def correct(self, index: int, height: int) -> None:
        self._group_heights[index // _GROUP_SIZE] += height - self._heights[index]
        self._heights[index] = height

    def rows_before(self, index: int) -> int:
        group = index // _GROUP_SIZE
        return sum(self._group_heights[:group]) + sum(self._heights[group * _GROUP_SIZE : index])

    def find(self, row: int) -> tuple[int, float]:
        """Return the index of the block that holds a row, and the share of it above that row."""
        group = bisect_right(list(accumulate(self._group_heights)), row)
        start = group * _GROUP_SIZE
        heights = self._heights[start : start + _GROUP_SIZE]
        ends = list(accumulate(heights, initial=self.rows_before(start)))
        offset = bisect_right(ends, row) - 1
        return start + offset, (row - ends[offset]) / heights[offset]

    def _count_unchanged(self, blocks: list[Block]) -> int:
        """Look back from the end for a block that has kept its place. All gaps are one block."""
        for index in reversed(range(min(len(blocks), len(self._blocks)))):
            if blocks[index] is self._blocks[index] and blocks[index] is not GAP:
                return index + 1
        return 0
