"""Chooses one set of column widths for a table, whose rows may come in many parts."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from toolchat.ui.render.line import TAB_SIZE
from toolchat.ui.render.wrap import MIN_ROOM, longest_word

COLUMN_GAP = 2

# A column of prose that is narrower than this is hard to read, even if its words fit.
MIN_WRAPPED_WIDTH = 12

_LINE_BREAK = re.compile(r"<br ?/?>")
_CODE_OR_BOLD = re.compile(r"`([^`]+)`|\*\*(?=\w)([^*`]*\w)\*\*")
_LINK = re.compile(r"\[([^][]+)\]\((?=https?://)")


class Extent(NamedTuple):
    """How many cells the widest line of a column takes, and how many its widest word."""

    line: int = 1
    word: int = 1


def split_cell(cell: str) -> list[str]:
    """A cell cannot hold a line break, so models write `<br>`. In code that is only text."""
    lines = [""]
    for index, piece in enumerate(_LINE_BREAK.split(cell)):
        if index == 0:
            lines[0] = piece
        elif lines[-1].count("`") % 2:
            lines[-1] += f"<br>{piece}"
        else:
            lines.append(piece)
    return [line.strip().expandtabs(TAB_SIZE) for line in lines]


def widen(extents: Sequence[Extent], rows: Sequence[Sequence[str]]) -> list[Extent]:
    """Take in more rows. Parsing every cell would be slow, so rare markup counts as text."""
    widened = []
    for column, extent in enumerate(extents):
        cells = {row[column] for row in rows}
        lines = [_strip_markup(line) for cell in cells for line in split_cell(cell)]
        widest_line = max([extent.line, *map(cell_len, lines)])
        widest_word = max(extent.word, longest_word(" ".join(lines)))
        widened.append(Extent(widest_line, widest_word))
    return widened


def _strip_markup(line: str) -> str:
    if "`" in line or "**" in line:
        line = _CODE_OR_BOLD.sub(r"\1\2", line)
    return _LINK.sub(r"\1 (", line) if "](" in line else line


def choose_widths(extents: Sequence[Extent], width: int) -> list[int] | None:
    """Return None if the columns cannot hold their words side by side."""
    widths = [max(MIN_ROOM, word, min(line, MIN_WRAPPED_WIDTH)) for line, word in extents]
    spare = width - sum(widths) - COLUMN_GAP * (len(extents) - 1)
    if spare < 0:
        return None

    # The narrowest grows first, so that short cells stay on one row.
    for _ in range(spare):
        wrapping = [column for column, extent in enumerate(extents) if widths[column] < extent.line]
        if not wrapping:
            break
        widths[min(wrapping, key=widths.__getitem__)] += 1
    return widths
