"""Two columns of blocks, which stand one under the other where there is no room."""

from collections.abc import Sequence
from itertools import zip_longest

from textual.strip import Strip

from toolchat.ui.render.block import EMPTY_ROW, Block, Run
from toolchat.ui.render.group import Group

MIN_COLUMN_WIDTH = 40
# Both columns are laid out within one frame.
MAX_COLUMN_BLOCKS = 8

_GAP_WIDTH = 2


def side_by_side(left: list[Block], right: list[Block]) -> list[Block]:
    if max(len(left), len(right)) > MAX_COLUMN_BLOCKS:
        return left + right
    return [_SideBySide(left, right)]


class _Column(Group):
    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = blocks

    def parts(self, width: int) -> Sequence[Block]:
        return self._blocks


class _SideBySide(Group):
    def __init__(self, left: Sequence[Block], right: Sequence[Block]) -> None:
        self._stacked = [_Column(left), _Column(right)]
        self._beside = [_Beside(*self._stacked)]

    def parts(self, width: int) -> Sequence[Block]:
        return self._beside if _fit_column(width) >= MIN_COLUMN_WIDTH else self._stacked


class _Beside(Block):
    def __init__(self, left: Block, right: Block) -> None:
        self._left = left
        self._right = right

    def draw(self, width: int) -> list[Strip]:
        room = _fit_column(width)
        pairs = zip_longest(self._left.rows(room), self._right.rows(room), fillvalue=EMPTY_ROW)
        return [left.extend_cell_length(room + _GAP_WIDTH) + right for left, right in pairs]

    def runs(self, width: int) -> list[Run]:
        """The whole of the left column is read first."""
        room = _fit_column(width)
        rows = self.rows(width)
        right_rows = self._right.rows(room)
        runs = self._left.runs(room)
        for run in self._right.runs(room):
            # A run's start counts characters, of which a wide one takes two cells.
            offset = len(rows[run.row].text) - len(right_rows[run.row].text)
            runs.append(run._replace(start=offset + run.start))
        return runs

    def search_text(self, width: int) -> str:
        room = _fit_column(width)
        return self._left.search_text(room) + self._right.search_text(room)


def _fit_column(width: int) -> int:
    return (width - _GAP_WIDTH) // 2
