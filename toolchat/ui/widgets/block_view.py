"""A scrolling view of blocks, in which a frame costs the same however many there are."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple, Self

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.geometry import Region
from textual.message import Message
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

from toolchat.ui.render.block import Block
from toolchat.ui.render.selection import Span, extract_text, highlight_span, line_number
from toolchat.ui.render.viewport import MIN_WIDTH, Position, Viewport
from toolchat.ui.theme import MUTED
from toolchat.util.formatting import pluralize

_WHEEL_ROWS = 3
_SCROLLBAR_WIDTH = 1
_THUMB = Segment("▐", Style(color=MUTED))
_TRACK = Segment(" ")


class _VisibleRow(NamedTuple):
    position: Position
    strip: Strip


class _FramedRow(NamedTuple):
    """A row as it goes to the screen: styled, with the scrollbar and the borders."""

    framed: Strip
    source: Strip
    """The source is kept alive, so that no other strip can get the id in this row's key."""


# The id of a row's strip, whether the thumb is beside it, and what is selected in it.
_RowKey = tuple[int, bool, Span | None]


class BlockView(Widget, can_focus=True):
    """Shows blocks on the Line API. After changing them, call `paint`."""

    # Selecting text should not take the keys away from the composer.
    FOCUS_ON_CLICK = False

    BINDINGS = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "first", show=False),
        Binding("end", "last", show=False),
    ]

    @dataclass
    class BlockClicked(Message):
        block: Block
        chain: int
        """This is 2 for the second click of a double click."""

    def __init__(
        self,
        blocks: list[Block] | None = None,
        *,
        id: str | None = None,
        classes: str = "",
        follow: bool = False,
        count_hidden: bool = False,
    ) -> None:
        """With `follow`, the view keeps to the end until it is scrolled up.

        With `count_hidden`, the border says how many rows are out of sight.
        """
        super().__init__(id=id, classes=classes)
        self._viewport = Viewport([] if blocks is None else blocks, follow=follow)
        self._count_hidden = count_hidden
        self._visible_rows: list[_VisibleRow] = []
        self._thumb_rows = range(0)
        self._empty_frame: list[Strip] | None = None
        self._is_drawing_empty_frame = False
        self._framed_rows: dict[_RowKey, _FramedRow] = {}

    @property
    def blocks(self) -> list[Block]:
        """Setting the blocks keeps the scroll position, and waits for the next `paint`."""
        return self._viewport.blocks

    @blocks.setter
    def blocks(self, blocks: list[Block]) -> None:
        self._viewport.blocks = blocks

    def show(self, blocks: list[Block]) -> None:
        """Show other blocks, from their start, or from their end if the view follows."""
        self.blocks = blocks
        self._viewport.reset()
        self.paint()

    @property
    def is_at_end(self) -> bool:
        """Whether the last row is in sight."""
        if self._viewport.is_at_end or not self._visible_rows:
            return True
        return not self._viewport.has_rows_after(self._visible_rows[-1].position)

    def reveal(self, block_index: int) -> None:
        """Scroll as little as is needed to show a block, or its start if it is too tall."""
        if self.size:
            self._viewport.width = max(MIN_WIDTH, self.size.width - _SCROLLBAR_WIDTH)
            self._viewport.reveal(block_index, self.size.height)
        else:
            self._viewport.scroll_to_block(block_index)
        self.paint()

    def paint(self) -> None:
        """Lay out what is in sight, and refresh the rows that differ from the last frame's."""
        if not self.size:
            return
        previous_rows = self._visible_rows
        previous_thumb = self._thumb_rows
        self._lay_out()

        changed = []
        for y, (previous_row, row) in enumerate(zip_longest(previous_rows, self._visible_rows)):
            if row != previous_row or (y in previous_thumb) != (y in self._thumb_rows):
                changed.append(y)
        if changed:
            height = changed[-1] - changed[0] + 1
            # The region takes in the borders, so that no row has to be cropped.
            self.refresh(Region(-self.gutter.left, changed[0], self.outer_size.width, height))

    def _lay_out(self) -> None:
        width, height = self.size
        viewport = self._viewport
        viewport.width = max(MIN_WIDTH, width - _SCROLLBAR_WIDTH)
        positions = viewport.find_visible_rows(height)

        self._visible_rows = []
        for position in positions:
            rows = viewport.blocks[position.block].rows(viewport.width)
            self._visible_rows.append(_VisibleRow(position, rows[position.row]))

        if not positions:
            self._thumb_rows = range(0)
            return
        self._thumb_rows = viewport.place_thumb(positions[0], positions[-1], height)
        if self._count_hidden:
            self.border_subtitle = _describe_hidden_rows(
                above=viewport.count_rows_before(positions[0]),
                below=viewport.count_rows_after(positions[-1]),
            )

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
        gutter = self.gutter
        left_edge = blank_line.crop(0, gutter.left)
        right_edge = blank_line.crop(outer_width - gutter.right, outer_width)
        # Each of these is costly to look up, so it is done once for all the rows.
        style = self.rich_style
        line_filters = self.get_line_filters()
        _, background = self.background_colors
        selection = self.text_selection

        def frame(strip: Strip, has_thumb: bool, span: Span | None) -> Strip:
            if span is not None:
                strip = highlight_span(strip, span)
            text = strip.adjust_cell_length(self._viewport.width)
            scrollbar = _THUMB if has_thumb else _TRACK
            segments = list(Segment.apply_style([*text, scrollbar], style))
            for line_filter in line_filters:
                segments = line_filter.apply(segments, background)
            return Strip([*left_edge, *segments, *right_edge], outer_width)

        lines = []
        in_use = {}
        for y, (position, strip) in enumerate(self._visible_rows[: self.size.height]):
            has_thumb = y in self._thumb_rows
            span = None if selection is None else selection.get_span(line_number(*position))
            key = (id(strip), has_thumb, span)
            row = self._framed_rows.get(key)
            if row is None:
                row = _FramedRow(frame(strip, has_thumb, span), strip)
                self._framed_rows[key] = row
            in_use[key] = row
            lines.append(row.framed)
        self._framed_rows = in_use
        return lines

    def render_line(self, y: int) -> Strip:
        """Apart from the empty frame only the mouse asks, and only it needs the costly offsets."""
        if self._is_drawing_empty_frame or not self._visible_rows:
            return Strip.blank(self.size.width, self.rich_style)

        if y < len(self._visible_rows):
            position, strip = self._visible_rows[y]
            return Strip([*strip, _TRACK]).apply_offsets(0, line_number(*position))
        last = self._visible_rows[-1].position
        return Strip([_TRACK]).apply_offsets(0, line_number(*last) + 1)

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        return extract_text(self.blocks, self._viewport.width, selection), "\n"

    def text_select_all(self) -> None:
        """Do nothing, since a double click would otherwise lay out the whole session."""

    def action_move(self, rows: int) -> None:
        if self._visible_rows:
            self._viewport.scroll_from(self._visible_rows[0].position, rows)
            self.paint()

    def action_page(self, pages: int) -> None:
        # One row stays in sight.
        page_rows = max(1, self.size.height - 1)
        self.action_move(pages * page_rows)

    def action_first(self) -> None:
        self._viewport.scroll_to_block(0)
        self.paint()

    def action_last(self) -> None:
        self._viewport.scroll_to_end()
        self.paint()

    def on_resize(self) -> None:
        self.refresh()
        self.paint()

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-_WHEEL_ROWS)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(_WHEEL_ROWS)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None:
            return
        if offset.x >= self._viewport.width and self._thumb_rows:
            share = offset.y / max(1, self.size.height - 1)
            self._viewport.scroll_to_block(round(share * len(self.blocks)))
        elif offset.y < len(self._visible_rows):
            position = self._visible_rows[offset.y].position
            block = self.blocks[position.block]
            block.click()
            self.post_message(self.BlockClicked(block, event.chain))
        self.paint()


def _describe_hidden_rows(above: int, below: int) -> str:
    parts = []
    if above:
        parts.append(f"{pluralize(above, 'line')} above")
    if below:
        parts.append(f"{pluralize(below, 'line')} below")
    if parts:
        parts.append("PgUp PgDn")
    return " · ".join(parts)
