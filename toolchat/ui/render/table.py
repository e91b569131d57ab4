"""Draws a Markdown table as columns, or as one record for each row where those do not fit.

This is slow to import, so it is loaded on first use.
"""

from functools import cached_property, lru_cache
from itertools import accumulate, zip_longest
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from toolchat.ui.render.block import EMPTY_ROW, Block, Run
from toolchat.ui.render.columns import COLUMN_GAP, Extent, choose_widths, split_cell, widen
from toolchat.ui.render.inline import style_inline
from toolchat.ui.render.splitter import split_cells
from toolchat.ui.render.text_blocks import StyledText
from toolchat.ui.render.wrap import MIN_ROOM
from toolchat.ui.theme import MUTED
from toolchat.util.text import visible

_TITLE_STYLE = Style(bold=True)
_MUTED_STYLE = Style(color=MUTED)


class Table:
    """Has what the parts of one table share: the titles, and how wide the columns need to be."""

    def __init__(self, titles: str, rule: str) -> None:
        self.titles = split_cells(visible(titles))
        self.rules = split_cells(rule)
        self._parts: list[TablePart] = []
        # The extents of the titles, and then of all that comes up to the end of each part.
        self._extents = [widen([Extent()] * len(self.titles), [self.titles])]

    def make_part(self, index: int, lines: list[str]) -> Block:
        """Replace the part with this index, which is the last and may still be streaming."""
        part = TablePart(self, lines, has_head=index == 0)
        self._parts[index:] = [part]
        del self._extents[index + 1 :]
        return part

    def measure(self) -> list[Extent]:
        for part in self._parts[len(self._extents) - 1 :]:
            self._extents.append(widen(self._extents[-1], part.cells))
        return self._extents[-1]


class TablePart(Block):
    def __init__(self, table: Table, lines: list[str], *, has_head: bool) -> None:
        self._table = table
        self._lines = lines
        self._has_head = has_head
        self._drawn_extents: list[Extent] = []
        self._sheet = _Sheet()

    @cached_property
    def cells(self) -> list[list[str]]:
        """Cells that have no title join the last column, where Markdown would drop them."""
        count = len(self._table.titles)
        rows = []
        for line in self._lines:
            cells = split_cells(visible(line))
            cells += [""] * (count - len(cells))
            rows.append([*cells[: count - 1], " | ".join(cells[count - 1 :])])
        return rows

    def rows(self, width: int) -> list[Strip]:
        if self._table.measure() != self._drawn_extents:
            self.invalidate()
        return super().rows(width)

    def draw(self, width: int) -> list[Strip]:
        self._drawn_extents = self._table.measure()
        self._sheet = _Sheet()
        widths = choose_widths(self._drawn_extents, width)
        if widths is None:
            self._draw_records(width)
        else:
            self._draw_columns(widths)
        return self._sheet.rows

    def estimate_height(self, width: int) -> int:
        return len(self._drawn_rows) or len(self._lines) + 2 * self._has_head

    def runs(self, width: int) -> list[Run]:
        self.rows(width)
        return self._sheet.list_runs()

    def search_text(self, width: int) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        rows = [self._table.titles, *self.cells] if self._has_head else self.cells
        return "".join([_make_cell(cell).search_text(0) for row in rows for cell in row])

    def _draw_columns(self, widths: list[int]) -> None:
        starts = list(accumulate((width + COLUMN_GAP for width in widths), initial=0))

        def add_row(row: list[str], style: Style | None = None) -> None:
            cells = [_make_cell(cell, style) for cell in row]
            self._sheet.add_side_by_side(*map(_Placed, cells, starts, widths, self._table.rules))

        if self._has_head:
            add_row(self._table.titles, _TITLE_STYLE)
            rule = (" " * COLUMN_GAP).join("─" * width for width in widths)
            self._sheet.rows.append(Strip([Segment(rule, _MUTED_STYLE)]))

        # Once cells wrap, only a gap shows where a row ends.
        has_gaps = sum(widths) < sum(max(MIN_ROOM, extent.line) for extent in self._drawn_extents)
        for index, row in enumerate(self.cells):
            if has_gaps and (index or not self._has_head):
                self._sheet.rows.append(EMPTY_ROW)
            add_row(row)

    def _draw_records(self, width: int) -> None:
        titles = [_make_cell(title, _MUTED_STYLE) for title in self._table.titles]
        title_width = max(cell_len(title.search_text(width).strip()) for title in titles)
        value_x = title_width + COLUMN_GAP
        longest_word = max(extent.word for extent in self._drawn_extents)
        # A word that no row could hold is broken either way.
        needed = longest_word if longest_word <= width - COLUMN_GAP else 0
        is_beside = width - value_x >= max(needed, width // 2)

        for index, row in enumerate(self.cells or [[""] * len(titles)]):
            is_first = index == 0 and self._has_head
            if not is_first:
                self._sheet.rows.append(EMPTY_ROW)
            for title, cell in zip(titles, map(_make_cell, row), strict=True):
                # A search finds the titles once, as it does above columns.
                label = _Placed(title, 0, width, is_searched=is_first)
                if is_beside:
                    self._sheet.add_side_by_side(label, _Placed(cell, value_x, width - value_x))
                else:
                    self._sheet.add_side_by_side(label)
                    self._sheet.add_side_by_side(_Placed(cell, COLUMN_GAP, width - COLUMN_GAP))


@lru_cache(maxsize=1024)
def _make_cell(source: str, style: Style | None = None) -> Block:
    """A streaming table is drawn in every frame, and nearly all its cells are the same again."""
    segments: list[Segment] = []
    for line in split_cell(source):
        segments += [*style_inline(line, style), Segment("\n")]
    return StyledText(segments[:-1])


class _Placed(NamedTuple):
    """A cell, its first column and its rule, whose colons align it."""

    cell: Block
    x: int
    width: int
    rule: str = ""
    is_searched: bool = True

    def find_start(self, strip: Strip) -> int:
        if not self.rule.endswith(":"):
            return self.x
        spare = self.width - strip.cell_length
        return self.x + (spare // 2 if self.rule.startswith(":") else spare)


class _Sheet:
    """Collects rows. Where the cells' text is in them is worked out only for a search."""

    def __init__(self) -> None:
        self.rows: list[Strip] = []
        self._placed: list[tuple[int, _Placed]] = []

    def add_side_by_side(self, *cells: _Placed) -> None:
        self._placed += [(len(self.rows), placed) for placed in cells]
        columns = [placed.cell.rows(placed.width) for placed in cells]
        for strips in zip_longest(*columns):
            segments = []
            x = 0
            for placed, strip in zip(cells, strips, strict=True):
                if strip is not None:
                    start = placed.find_start(strip)
                    segments += [Segment(" " * (start - x)), *strip]
                    x = start + strip.cell_length
            self.rows.append(Strip(segments, x))

    def list_runs(self) -> list[Run]:
        runs = []
        for first_row, placed in self._placed:
            if placed.is_searched:
                strips = placed.cell.rows(placed.width)
                for run in placed.cell.runs(placed.width):
                    row = first_row + run.row
                    before = self.rows[row].crop(0, placed.find_start(strips[run.row]))
                    runs.append(run._replace(row=row, start=len(before.text)))
        return runs
