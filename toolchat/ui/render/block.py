"""The unit of layout: a piece of a page that is small enough to draw within a frame."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from textual.strip import Strip

EMPTY_ROW = Strip([])


class CopyRule(NamedTuple):
    """How one row goes into copied text."""

    gutter_chars: int
    """This many characters at the row's start are decoration, and are left out."""
    ending: str
    """This follows the row. Where a line was only wrapped, it is the spaces that were dropped."""
    original: Sequence[str] | None = None
    """For an exact copy, this is what each character after the gutter stands for."""


class Run(NamedTuple):
    """Some of a block's text, and the row and the character at which it is drawn."""

    row: int
    start: int
    text: str
    ending: str


class Block(ABC):
    """Keeps its rows for the latest width, and draws them again only when they are asked for."""

    _drawn_width: int | None = None
    _drawn_rows: list[Strip] = []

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

    def estimate_height(self, width: int) -> int:
        """Guess the height for the scrollbar. Every block is asked, so this must draw nothing."""
        return len(self._drawn_rows) or 1

    def copy_rules(self, width: int) -> list[CopyRule]:
        """Return one rule for each row."""
        return [CopyRule(0, "\n")] * self.height(width)

    def count_lines(self, width: int) -> int:
        """Count the lines that end in this block, however many rows each of them takes."""
        return sum(rule.ending == "\n" for rule in self.copy_rules(width))

    def runs(self, width: int) -> list[Run]:
        """Say where the text is drawn, in the order in which it is read."""
        runs = []
        rules = self.copy_rules(width)
        for index, (row, rule) in enumerate(zip(self.rows(width), rules, strict=True)):
            runs.append(Run(index, rule.gutter_chars, row.text[rule.gutter_chars :], rule.ending))
        return runs

    def search_text(self, width: int) -> str:
        """Return the text of the runs, and any that `peek` would show.

        A search asks every block, so one that knows its text without drawing should override this.
        """
        return join_runs(self.runs(width))

    def peek(self, is_peeking: bool) -> None:  # noqa: B027 - Most blocks hide nothing.
        """Show any hidden text while a search's current match is in this block."""

    def invalidate(self) -> None:
        """Forget the rows, so that the next frame draws them again."""
        self._drawn_width = None

    def click(self) -> None:  # noqa: B027 - Most blocks ignore a click.
        """React to a click on any of the rows. The view paints afterwards."""


def join_runs(runs: list[Run]) -> str:
    return "".join([run.text + run.ending for run in runs])


def estimate_rows(text: str, width: int) -> int:
    lines = text.count("\n") + 1
    # On average, the last row of a wrapped line is half empty.
    return max(lines, len(text) // width + (lines + 1) // 2)


class _Gap(Block):
    def draw(self, width: int) -> list[Strip]:
        return [EMPTY_ROW]

    def search_text(self, width: int) -> str:
        return "\n"


GAP: Block = _Gap()
