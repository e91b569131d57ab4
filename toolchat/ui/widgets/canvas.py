"""A widget on the Line API that styles each row once, however often it is scrolled."""

from itertools import zip_longest
from typing import Any, NamedTuple, Self

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from toolchat.ui.render.selection import highlight_span
from toolchat.ui.render.wrap import Span
from toolchat.ui.theme import BORDER, MUTED

SCROLLBAR_WIDTH = 1

THUMB = Segment("▐", Style(color=BORDER))
ACTIVE_THUMB = Segment("▐", Style(color=MUTED))
TRACK = Segment(" ")


class CanvasRow(NamedTuple):
    strip: Strip
    line: int | None = None
    """A selection knows the row by this number. A row without one cannot be selected."""
    scrollbar: Segment = TRACK


class _FramedRow(NamedTuple):
    """A row as it goes to the screen: styled, with the scrollbar and the borders."""

    framed: Strip
    source: Strip
    """The source is kept alive, so that no other strip can get the id in this row's key."""


# The id of a row's strip, the part of the scrollbar beside it, and what is selected in it.
_RowKey = tuple[int, Segment, Span | None]


class Canvas(Widget):
    """Shows the rows that it is given. Its last column is the scrollbar's."""

    def __init__(self, *, id: str | None = None, classes: str = "") -> None:
        super().__init__(id=id, classes=classes)
        self._canvas_rows: list[CanvasRow] = []
        self._empty_frame: list[Strip] | None = None
        self._is_drawing_empty_frame = False
        self._framed_rows: dict[_RowKey, _FramedRow] = {}

    def show_rows(self, rows: list[CanvasRow]) -> None:
        """Refresh the rows that differ from the last frame's."""
        pairs = zip_longest(self._canvas_rows, rows)
        changed = [y for y, (previous_row, row) in enumerate(pairs) if row != previous_row]
        self._canvas_rows = rows
        if changed:
            height = changed[-1] - changed[0] + 1
            # The region takes in the borders, so that no row has to be cropped.
            self.refresh(Region(-self.gutter.left, changed[0], self.outer_size.width, height))

    def refresh(self, *regions: Region, **options: Any) -> Self:
        # New text comes with a region. Without one, it is a style, size, title or selection.
        if not regions:
            self._empty_frame = None
            self._framed_rows = {}
        return super().refresh(*regions, **options)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Frame each row once. Textual would style and frame them all again on every scroll."""
        if self._empty_frame is None or len(self._empty_frame) != self.outer_size.height:
            self._empty_frame = self._draw_empty_frame()
            self._framed_rows = {}

        lines = list(self._empty_frame)
        if self.size:
            top = self.gutter.top
            content = self._frame_visible_rows(blank_line=lines[top])
            lines[top : top + len(content)] = content
        return [line.crop(crop.x, crop.right) for line in lines[crop.y : crop.bottom]]

    def _draw_empty_frame(self) -> list[Strip]:
        """Have Textual draw the borders, titles and padding around no content."""
        self._is_drawing_empty_frame = True
        lines = super().render_lines(self.outer_size.region)
        self._is_drawing_empty_frame = False
        return lines

    def _frame_visible_rows(self, blank_line: Strip) -> list[Strip]:
        outer_width = self.outer_size.width
        text_width = self.size.width - SCROLLBAR_WIDTH
        gutter = self.gutter
        left_edge = blank_line.crop(0, gutter.left)
        right_edge = blank_line.crop(outer_width - gutter.right, outer_width)
        # Each of these is costly to look up, so it is done once for all the rows.
        style = self.rich_style
        line_filters = self.get_line_filters()
        _, background = self.background_colors
        selection = self.text_selection

        def frame(strip: Strip, scrollbar: Segment, span: Span | None) -> Strip:
            if span is not None:
                strip = highlight_span(strip, span)
            text = strip.adjust_cell_length(text_width)
            segments = list(Segment.apply_style([*text, scrollbar], style))
            for line_filter in line_filters:
                segments = line_filter.apply(segments, background)
            return Strip([*left_edge, *segments, *right_edge], outer_width)

        lines = []
        in_use = {}
        for strip, line, scrollbar in self._canvas_rows[: self.size.height]:
            span = None if selection is None or line is None else selection.get_span(line)
            key = (id(strip), scrollbar, span)
            row = self._framed_rows.get(key)
            if row is None:
                row = _FramedRow(frame(strip, scrollbar, span), strip)
                self._framed_rows[key] = row
            in_use[key] = row
            lines.append(row.framed)
        self._framed_rows = in_use
        return lines

    def render_line(self, y: int) -> Strip:
        """Apart from the empty frame only the mouse asks, and only it needs the costly offsets."""
        lines = [row.line for row in self._canvas_rows if row.line is not None]
        if self._is_drawing_empty_frame or not lines:
            return Strip.blank(self.size.width, self.rich_style)
        if y < len(lines):
            return Strip([*self._canvas_rows[y].strip, TRACK]).apply_offsets(0, lines[y])
        return Strip([TRACK]).apply_offsets(0, lines[-1] + 1)
