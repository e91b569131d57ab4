"""Blocks that are made of other blocks."""

from abc import abstractmethod
from collections.abc import Sequence

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from toolchat.ui.render.block import Block, CopyRule, Run
from toolchat.ui.theme import MUTED

# A margin gives way, from its left, where it would leave less than this for the text.
MIN_TEXT_WIDTH = 8

_MARGIN_STYLE = Style(color=MUTED)


class Group(Block):
    """Draws its parts one under another, and is copied and searched as they would be."""

    @abstractmethod
    def parts(self, width: int) -> Sequence[Block]:
        """This is called often, so a part that is costly to make or draw should be kept."""

    def draw(self, width: int) -> list[Strip]:
        rows = []
        for part in self.parts(width):
            rows += part.rows(width)
        return rows

    def copy_rules(self, width: int) -> list[CopyRule]:
        return [rule for part in self.parts(width) for rule in part.copy_rules(width)]

    def runs(self, width: int) -> list[Run]:
        runs = []
        first_row = 0
        for part in self.parts(width):
            runs += [run._replace(row=first_row + run.row) for run in part.runs(width)]
            first_row += part.height(width)
        return runs

    def search_text(self, width: int) -> str:
        return "".join([part.search_text(width) for part in self.parts(width)])


class Indented(Block):
    """Draws a block behind the markers and bars of the lists and quotes that it is in."""

    def __init__(self, block: Block, first_margin: str, margin: str) -> None:
        """The two margins must be equally long."""
        self._block = block
        self._first_margin = first_margin
        self._margin = margin
        self._inner_rows: list[Strip] = []

    def rows(self, width: int) -> list[Strip]:
        # A part of a table is drawn anew when a later part widens a column.
        if self._block.rows(width - self._fit_margin(width)) is not self._inner_rows:
            self.invalidate()
        return super().rows(width)

    def draw(self, width: int) -> list[Strip]:
        length = self._fit_margin(width)
        self._inner_rows = self._block.rows(width - length)
        rows = []
        for index, row in enumerate(self._inner_rows):
            margin = self._margin if index else self._first_margin
            rows.append(Strip([Segment(margin[len(margin) - length :], _MARGIN_STYLE), *row]))
        return rows

    def estimate_height(self, width: int) -> int:
        return self._block.estimate_height(width - self._fit_margin(width))

    def copy_rules(self, width: int) -> list[CopyRule]:
        """A line of prose is copied with its margin, so that a list stays a list."""
        length = self._fit_margin(width)
        rules = []
        starts_line = True
        for rule in self._block.copy_rules(width - length):
            if starts_line and rule.original is None:
                rules.append(rule)
            else:
                rules.append(rule._replace(gutter_chars=rule.gutter_chars + length))
            starts_line = rule.ending == "\n"
        return rules

    def runs(self, width: int) -> list[Run]:
        length = self._fit_margin(width)
        return [run._replace(start=run.start + length) for run in self._block.runs(width - length)]

    def search_text(self, width: int) -> str:
        return self._block.search_text(width - self._fit_margin(width))

    def _fit_margin(self, width: int) -> int:
        return min(len(self._margin), max(0, width - MIN_TEXT_WIDTH))
