"""A widget on the Line API that styles each row once, however often it is scrolled."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from toolchat.ui.render.selection import highlight_span
from toolchat.ui.render.wrap import Span
from toolchat.ui.theme import BORDER, MUTED
from toolchat.ui.widgets.direct import write_lines

SCROLLBAR_WIDTH = 1

THUMB = Segment("▐", Style(color=BORDER))
ACTIVE_THUMB = Segment("▐", Style(color=MUTED))
TRACK = Segment(" ")

# A program's output can have any number of colours.
_MAX_KEPT_STYLES = 1000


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


# The ids of a row's strip and of the part of the scrollbar beside it, and what is selected in it.
_RowKey = tuple[int, int, Span | None]


class _Frame:
    """A canvas's borders, titles and colours, all of which are costly to look up."""

    def __init__(
        self, canvas: Widget, above: list[Strip], blank: Strip, below: list[Strip]
    ) -> None:
        self.outer_size = canvas.outer_size
        self.gutter = canvas.gutter
        self._height = self.outer_size.height - len(above) - len(below)
        self._text_width = self.outer_size.width - self.gutter.width - SCROLLBAR_WIDTH
        self._above = above
        self._blank = blank
        self._below = below
        self._left_edge = list(blank.crop(0, self.gutter.left))
        self._right_edge = list(blank.crop(self.outer_size.width - self.gutter.right))
        self._base_style = canvas.rich_style
        self._filters = canvas.get_line_filters()
        _, self._background = canvas.background_colors
        self._selection = canvas.text_selection
        self._styles: dict[Style | None, Style | None] = {}
        self._rows: dict[_RowKey, _FramedRow] = {}

    def surround(self, rows: list[CanvasRow]) -> list[Strip]:
        """Return all the canvas's lines. Only a row that the last call lacked is styled."""
        if self._text_width < 0:
            rows = []
        selection = self._selection
        lines = []
        in_use: dict[_RowKey, _FramedRow] = {}
        for strip, line, scrollbar in rows[: self._height]:
            span = None if selection is None or line is None else selection.get_span(line)
            key = (id(strip), id(scrollbar), span)
            row = self._rows.get(key) or in_use.get(key)
            if row is None:
                row = _FramedRow(self._frame_row(strip, scrollbar, span), strip)
            in_use[key] = row
            lines.append(row.framed)
        self._rows = in_use
        blanks = [self._blank] * (self._height - len(lines))
        return self._above + lines + blanks + self._below

    def _frame_row(self, strip: Strip, scrollbar: Segment, span: Span | None) -> Strip:
        if span is not None:
            strip = highlight_span(strip, span)
        if strip.cell_length > self._text_width:
            strip = strip.adjust_cell_length(self._text_width)
        segments = list(strip)
        if strip.cell_length < self._text_width:
            segments.append(Segment(" " * (self._text_width - strip.cell_length)))
        segments.append(scrollbar)
        styled = [Segment(text, self._finish_style(style)) for text, style, _ in segments]
        return Strip(self._left_edge + styled + self._right_edge, self.outer_size.width)

    def _finish_style(self, style: Style | None) -> Style | None:
        """Lay a style over the canvas's own, and pass it through the theme's filters."""
        finished = self._styles.get(style)
        if finished is None:
            segments = [Segment(" ", self._base_style + style)]
            for line_filter in self._filters:
                segments = line_filter.apply(segments, self._background)
            finished = segments[0].style
            if len(self._styles) < _MAX_KEPT_STYLES:
                self._styles[style] = finished
        return finished


class Canvas(Widget):
    """Shows the rows that it is given. Its last column is the scrollbar's."""

    def __init__(self, *, id: str | None = None, classes: str = "") -> None:
        super().__init__(id=id, classes=classes)
        self._canvas_rows: list[CanvasRow] = []
        self._frame: _Frame | None = None
        self._is_drawing_frame = False
        self._writes_directly = False

    @contextmanager
    def writing_directly(self) -> Iterator[None]:
        """Have new rows go to the terminal at once. That is cheaper if nothing else changes."""
        self._writes_directly = True
        try:
            yield
        finally:
            self._writes_directly = False

    def show_rows(self, rows: list[CanvasRow]) -> None:
        """Refresh the rows that differ from the last frame's."""
        changed = _find_changed(self._canvas_rows, rows)
        self._canvas_rows = rows
        if changed and not self._write_directly(changed):
            self.refresh_rows(changed)

    def _write_directly(self, rows: range) -> bool:
        if not self._writes_directly or self._frame is None:
            return False
        top = self._frame.gutter.top
        return write_lines(self, range(top + rows.start, top + rows.stop))

    def refresh_rows(self, rows: range) -> None:
        left = self.gutter.left if self._frame is None else self._frame.gutter.left
        # The region takes in the borders, so that no row has to be cropped.
        self.refresh(Region(-left, rows.start, self.outer_size.width, len(rows)))

    def refresh(self, *regions: Region, **options: Any) -> Self:
        # New text comes with a region. Without one, it is a style, size, title or selection.
        if not regions:
            self._frame = None
        return super().refresh(*regions, **options)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Frame each row once. Textual would style and frame them all again on every scroll."""
        if self._frame is None or self._frame.outer_size != self.outer_size:
            self._frame = self._draw_frame()
        lines = self._frame.surround(self._canvas_rows)[crop.y : crop.bottom]
        if crop.width == self.outer_size.width:
            return lines
        return [line.crop(crop.x, crop.right) for line in lines]

    def _draw_frame(self) -> _Frame:
        """Have Textual draw the borders, titles and padding, and one empty row between them."""
        width, height = self.outer_size
        top = min(height, self.gutter.top)
        bottom = max(top, height - self.gutter.bottom)
        self._is_drawing_frame = True
        *above, blank = super().render_lines(Region(0, 0, width, top + 1))
        below = []
        if bottom < height:
            below = super().render_lines(Region(0, bottom, width, height - bottom))
        self._is_drawing_frame = False
        return _Frame(self, above, blank, below)

    def render_line(self, y: int) -> Strip:
        """Apart from the frame only the mouse asks, and only it needs the costly offsets."""
        lines = [row.line for row in self._canvas_rows if row.line is not None]
        if self._is_drawing_frame or not lines:
            return Strip.blank(self.size.width, self.rich_style)
        if y < len(lines):
            return Strip([*self._canvas_rows[y].strip, TRACK]).apply_offsets(0, lines[y])
        return Strip([TRACK]).apply_offsets(0, lines[-1] + 1)


def _find_changed(old: list[CanvasRow], new: list[CanvasRow]) -> range:
    """Find the rows from the first that differs to the last. None between them is compared."""
    start = 0
    end = max(len(old), len(new))
    while start < end and old[start : start + 1] == new[start : start + 1]:
        start += 1
    while start < end and old[end - 1 : end] == new[end - 1 : end]:
        end -= 1
    return range(start, end)
