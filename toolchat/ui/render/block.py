"""The unit of layout: a piece of a page that is small enough to draw within a frame."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from textual.strip import Strip

EMPTY_ROW = Strip([])


class CopyRule(NamedTuple):
    """How one row goes into copied text."""

    gutter_chars: int
    """This many characters at the row's start are decoration, and are left out."""
    ending: str
    """This follows the row. It is empty where a line was only wrapped."""


class Block(ABC):
    """Keeps its rows for the latest width, and draws them again only when they are asked for."""

    _drawn_width: int | None = None
    _drawn_rows: list[Strip]

    @abstractmethod
    def draw(self, width: int) -> list[Strip]:
        """Lay the block out.

        No row may hold a control character. The rows must depend only on the width and on the
        block's state, and `invalidate` must be called whenever that state changes.
        """

    def rows(self, width: int) -> list[Strip]:
        if width != self._drawn_width:
            self._drawn_rows = self.draw(width)
            self._drawn_width = width
        return self._drawn_rows

    def height(self, width: int) -> int:
        """Count the rows. An override that counts without drawing must give the same number."""
        return len(self.rows(width))

    def copy_rules(self, width: int) -> list[CopyRule]:
        """Return one rule for each row."""
        return [CopyRule(0, "\n")] * self.height(width)

    def invalidate(self) -> None:
        """Forget the rows, so that the next frame draws them again."""
        self._drawn_width = None

    def click(self) -> None:  # noqa: B027 - Most blocks ignore a click.
        """React to a click on any of the rows. The view paints afterwards."""


class _Gap(Block):
    def draw(self, width: int) -> list[Strip]:
        return [EMPTY_ROW]


GAP: Block = _Gap()
