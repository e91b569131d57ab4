"""Scrolls through blocks by key and mouse. A frame costs the same however many there are."""

from dataclasses import dataclass

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.actions import SkipAction
from textual.binding import Binding
from textual.geometry import Offset, Region, Size
from textual.message import Message
from textual.selection import Selection
from textual.strip import Strip

from toolchat.ui.render.block import EMPTY_ROW, Block
from toolchat.ui.render.scrollbar import Scrollbar
from toolchat.ui.render.selection import extract_text, line_number
from toolchat.ui.render.viewport import MIN_WIDTH, Position, Viewport
from toolchat.ui.theme import ACCENT
from toolchat.ui.widgets.canvas import (
    ACTIVE_THUMB,
    SCROLLBAR_WIDTH,
    THUMB,
    TRACK,
    Canvas,
    CanvasRow,
)
from toolchat.util.formatting import pluralize

_WHEEL_ROWS = 3
_END_MARK = Segment(" ↓ ^end ", Style(color=ACCENT))
_NEWS_MARK = Segment(" ↓ new ^end ", Style(color=ACCENT, reverse=True, bold=True))


class ScrollingView(Canvas, can_focus=True):
    """Shows blocks on the Line API. After changing them, call `paint`."""

    # Selecting text should not take the keys away from the composer.
    FOCUS_ON_CLICK = False

    # A view that follows offers the way back in its last row, while it is not at its end.
    HAS_END_MARK = True

    BINDINGS = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "first", show=False),
        Binding("end", "last", show=False),
        Binding("ctrl+end", "last_and_pass_on", show=False),
    ]

    @dataclass
    class BlockClicked(Message, namespace="block_view"):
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
        self._scrollbar = Scrollbar(self._viewport)
        self._follows = follow
        self._count_hidden = count_hidden
        self._positions: list[Position] = []
        self._painted_size = Size()
        # This is the last block as it was when the end was last in sight.
        self._last_seen: Block | None = None
        self._end_mark: Segment | None = None
        # While the thumb is dragged, this is the row of it that the mouse holds.
        self._grip: int | None = None
        self._is_thumb_active = False
        # A click counts only if the button comes up where it went down, and not on the scrollbar.
        self._pressed_at: Offset | None = None

    @property
    def blocks(self) -> list[Block]:
        """Setting the blocks keeps the scroll position, and waits for the next `paint`."""
        return self._viewport.blocks

    @blocks.setter
    def blocks(self, blocks: list[Block]) -> None:
        self._viewport.blocks = blocks

    @property
    def visible_positions(self) -> list[Position]:
        """The rows of the last frame, from the top."""
        return self._positions

    @property
    def wrap_width(self) -> int:
        """The width at which the last frame's blocks were laid out."""
        return self._viewport.width

    @property
    def is_at_end(self) -> bool:
        """Whether the last row is in sight."""
        if self._viewport.keeps_to_end or not self._positions:
            return True
        return not self._viewport.has_rows_after(self._positions[-1])

    @property
    def text_height(self) -> int:
        """The number of rows that are left to the blocks."""
        return self.size.height

    def show(self, blocks: list[Block]) -> None:
        """Show other blocks, from their start, or from their end if the view follows."""
        self.blocks = blocks
        self._viewport.reset()
        self.paint()

    def scroll_to_position(self, position: Position) -> None:
        """Put a row at the top, or as near to it as the end allows."""
        self._viewport.scroll_to(position)
        self.paint()

    def reveal(self, block_index: int) -> None:
        """Scroll as little as is needed to show a block, or its start if it is too tall."""
        if self.size:
            self._fit_width()
            covered_rows = 1 if self._uses_end_mark else 0
            self._viewport.reveal(block_index, max(1, self.text_height - covered_rows))
        else:
            self._viewport.scroll_to_block(block_index)
        self.paint()

    def paint(self) -> None:
        """Lay out what is in sight, and refresh the rows that differ from the last frame's."""
        self._painted_size = self.size
        if not self._painted_size:
            return
        self._fit_width()
        height = self.text_height
        self._positions = self._viewport.find_visible_rows(height)
        strips = self.draw_rows(self._positions)
        self._scrollbar.place_thumb(self._positions, height)
        self._add_end_mark(strips)

        thumb = ACTIVE_THUMB if self._is_thumb_active else THUMB
        rows = []
        for y, (position, strip) in enumerate(zip(self._positions, strips, strict=True)):
            scrollbar = thumb if y in self._scrollbar.thumb else TRACK
            rows.append(CanvasRow(strip, line_number(*position), scrollbar))
        bottom_row = self.draw_bottom_row()
        if bottom_row is not None:
            rows += [CanvasRow(EMPTY_ROW)] * (height - len(rows))
            rows.append(CanvasRow(bottom_row))
        self.show_rows(rows)

        if self._count_hidden and self._positions:
            self._show_hidden_count()

    def _show_hidden_count(self) -> None:
        subtitle = _describe_hidden_rows(
            above=self._viewport.count_rows_before(self._positions[0]),
            below=self._viewport.count_rows_after(self._positions[-1]),
        )
        # Setting a title, even the same one, would draw the whole view again.
        if subtitle != (self.border_subtitle or ""):
            self.border_subtitle = subtitle

    def render_lines(self, crop: Region) -> list[Strip]:
        # Textual draws a frame at a new size before it sends the Resize event.
        if self.size != self._painted_size:
            self.paint()
        return super().render_lines(crop)

    def draw_rows(self, positions: list[Position]) -> list[Strip]:
        return [self.blocks[block].rows(self._viewport.width)[row] for block, row in positions]

    def draw_bottom_row(self) -> Strip | None:
        """Return the row under the blocks, if `text_height` leaves one."""
        return None

    def _fit_width(self) -> None:
        self._viewport.width = max(MIN_WIDTH, self.size.width - SCROLLBAR_WIDTH)

    @property
    def _uses_end_mark(self) -> bool:
        return self._follows and self.HAS_END_MARK

    def _add_end_mark(self, strips: list[Strip]) -> None:
        last_block = self.blocks[-1] if self.blocks else None
        if not self._uses_end_mark or self.is_at_end:
            self._last_seen = last_block
            self._end_mark = None
            return
        self._end_mark = _END_MARK if last_block is self._last_seen else _NEWS_MARK
        room = max(0, self._viewport.width - self._end_mark.cell_length)
        strips[-1] = Strip([*strips[-1].adjust_cell_length(room), self._end_mark])

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        return extract_text(self.blocks, self._viewport.width, selection), "\n"

    def text_select_all(self) -> None:
        """Do nothing, since a double click would otherwise lay out the whole session."""

    def action_move(self, rows: int) -> None:
        if self._positions:
            self._viewport.scroll_from(self._positions[0], rows)
            self.paint()

    def action_page(self, pages: int) -> None:
        # One row stays in sight.
        page_rows = max(1, self.text_height - 1)
        self.action_move(pages * page_rows)

    def action_first(self) -> None:
        self._viewport.scroll_to_block(0)
        self.paint()

    def action_last(self) -> None:
        self._viewport.scroll_to_end()
        self.paint()

    def action_last_and_pass_on(self) -> None:
        """The screen may have other views that go to their ends on the same key."""
        self.action_last()
        raise SkipAction

    def on_resize(self) -> None:
        self.paint()

    # The mouse

    @property
    def allow_select(self) -> bool:
        """The screen asks this as the button goes down, before the view hears of that."""
        return not self._is_on_scrollbar(self.app.mouse_position - self.content_region.offset)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-_WHEEL_ROWS)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(_WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        offset = event.get_content_offset_capture(self)
        if not self._is_on_scrollbar(offset):
            self._pressed_at = offset
            return
        self._pressed_at = None
        self.capture_mouse()
        thumb = self._scrollbar.thumb
        if offset.y in thumb:
            self._grip = offset.y - thumb.start
        else:
            self._grip = len(thumb) // 2
            self._drag_thumb(offset.y - self._grip)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        offset = event.get_content_offset_capture(self)
        if self._grip is None:
            self._activate_thumb(self._is_on_scrollbar(offset))
        elif event.button:
            self._drag_thumb(offset.y - self._grip)
        else:
            # The button came up where the view could not hear of it.
            self.on_mouse_up()

    def on_leave(self) -> None:
        self._activate_thumb(self._grip is not None)

    def on_mouse_up(self) -> None:
        if self._grip is not None:
            self._grip = None
            self.release_mouse()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset != self._pressed_at or offset.y >= len(self._positions):
            return
        if self._is_on_end_mark(offset):
            self.action_last()
            return
        index = self._positions[offset.y].block
        if index < len(self.blocks):
            self.blocks[index].click()
            self.post_message(self.BlockClicked(self.blocks[index], event.chain))
            self.paint()

    def _activate_thumb(self, is_active: bool) -> None:
        if is_active != self._is_thumb_active:
            self._is_thumb_active = is_active
            self.paint()

    def _drag_thumb(self, start: int) -> None:
        thumb = self._scrollbar.thumb
        if thumb and start != thumb.start:
            self._scrollbar.drag_thumb(start)
            self.paint()

    def _is_on_scrollbar(self, offset: Offset) -> bool:
        is_in_column = offset.x == self.size.width - SCROLLBAR_WIDTH
        return is_in_column and 0 <= offset.y < self.text_height and bool(self._scrollbar.thumb)

    def _is_on_end_mark(self, offset: Offset) -> bool:
        if self._end_mark is None or offset.y != len(self._positions) - 1:
            return False
        return offset.x >= self._viewport.width - self._end_mark.cell_length


def _describe_hidden_rows(above: int, below: int) -> str:
    parts = []
    if above:
        parts.append(f"{pluralize(above, 'line')} above")
    if below:
        parts.append(f"{pluralize(below, 'line')} below")
    if parts:
        parts.append("PgUp PgDn")
    return " · ".join(parts)
