"""Blocks that are made of other blocks."""

from abc import abstractmethod
from collections.abc import Sequence

from textual.strip import Strip

from toolchat.ui.render.block import Block, CopyRule, Run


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
