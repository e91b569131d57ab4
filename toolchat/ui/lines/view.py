"""Scrolls through blocks from an anchor, so that no frame and no resize needs the height of them all."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Self

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.geometry import Region
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

from toolchat.text import counted
from toolchat.ui.lines.blocks import Block
from toolchat.ui.theme import MUTED

Place = tuple[int, int]
"""A block's index, and a row in it."""
_ROWS_PER_BLOCK = 100_000  # Selections address a row as one number.
_THUMB, _TRACK = Segment("▐", Style(color=MUTED)), Segment(" ")


class BlockView(Widget, can_focus=True):
    FOCUS_ON_CLICK = False  # Selecting text should not take the keys away from the composer.
    BINDINGS = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "first", show=False),
        Binding("end", "last", show=False),
    ]

    def __init__(self, *, id: str | None = None, classes: str = "", follow: bool = False, counts: bool = False) -> None:
        """With `counts`, the border says how many rows are out of sight."""
        super().__init__(id=id, classes=classes)
        self.blocks: list[Block] = []
        self._follows, self._counts = follow, counts
        self._top: Place | None = None if follow else (0, 0)
        """None while it keeps to the end."""
        self._shown: list[tuple[Place, Strip]] = []
        self._thumb = range(0)
        self._painting = False
        self._width = 4
        self._empty_frame: list[Strip] | None = None
        self._framed: dict[tuple[int, bool, tuple[int, int] | None], tuple[Strip, Strip]] = {}

    def show(self, blocks: list[Block]) -> None:
        self.blocks, self._top = blocks, None if self._follows else (0, 0)
        self.paint()

    def _forward(self, start: Place) -> Iterator[Place]:
        for index in range(start[0], len(self.blocks)):
            first = start[1] if index == start[0] else 0
            yield from ((index, row) for row in range(first, self.blocks[index].height(self._width)))

    def _backward(self, before: Place) -> Iterator[Place]:
        for index in range(min(before[0], len(self.blocks) - 1), -1, -1):
            height = self.blocks[index].height(self._width)
            yield from (
                (index, row) for row in reversed(range(min(height, before[1]) if index == before[0] else height))
            )

    def _visible(self) -> list[Place]:
        height = self.size.height
        if self._top is not None:
            places = list(islice(self._forward(self._top), height + 1))
            if len(places) > height:
                return places[:height]
            if self._follows:
                self._top = None
        return list(islice(self._backward((len(self.blocks), 0)), height))[::-1]

    def paint(self) -> None:
        """Refresh the rows that differ from the last frame's."""
        if not self.size:
            return
        self._width = max(4, self.size.width - 1)
        shown = [((index, row), self.blocks[index].rows(self._width)[row]) for index, row in self._visible()]
        before, thumb_before, self._shown = self._shown, self._thumb, shown
        self._thumb = self._place_thumb()
        rows = range(max(len(before), len(shown)))
        changed = [
            y for y in rows if before[y : y + 1] != shown[y : y + 1] or (y in thumb_before) != (y in self._thumb)
        ]
        if changed:
            # With the borders, so that no row has to be cropped.
            self.refresh(Region(-self.gutter.left, changed[0], self.outer_size.width, changed[-1] - changed[0] + 1))

    def _place_thumb(self) -> range:
        if not self._shown:
            return range(0)
        height, first, last = self.size.height, self._shown[0][0], self._shown[-1][0]
        more_above = next(self._backward(first), None) is not None
        more_below = next(self._forward((last[0], last[1] + 1)), None) is not None
        if self._counts:
            heights = [block.height(self._width) for block in self.blocks]
            above, below = sum(heights[: first[0]]) + first[1], sum(heights[last[0] :]) - last[1] - 1
            hidden = [f"{counted(n, 'line')} {side}" for n, side in ((above, "above"), (below, "below")) if n]
            self.border_subtitle = " · ".join([*hidden, "PgUp PgDn"]) if hidden else ""
        if not (more_above or more_below):
            return range(0)
        share = (first[0] + first[1] / self.blocks[first[0]].height(self._width)) / len(self.blocks)
        start = int(share * (height - 2)) if more_below else height - 2
        return range(start, start + 2)

    def refresh(self, *regions: Region, **options: Any) -> Self:
        if not regions:  # Anything but new text: a style, the size, a title or the selection.
            self._empty_frame, self._framed = None, {}
        return super().refresh(*regions, **options)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Textual would style and frame every row again when it scrolls. Here each is framed once."""
        outer, gutter = self.outer_size, self.gutter
        if self._empty_frame is None or len(self._empty_frame) != outer.height:
            self._painting = True
            self._empty_frame, self._painting = super().render_lines(outer.region), False
            self._framed = {}
        rows, framed, selection = list(self._empty_frame), {}, self.text_selection
        if self.size:
            edge = rows[gutter.top]
            left, right = edge.crop(0, gutter.left), edge.crop(outer.width - gutter.right, outer.width)
            style, filters, background = self.rich_style, self.get_line_filters(), self.background_colors[1]
        for y, ((index, row), strip) in enumerate(self._shown[: self.size.height]):
            span = selection.get_span(index * _ROWS_PER_BLOCK + row) if selection else None
            key = (id(strip), y in self._thumb, span)
            if key not in self._framed:
                text = (_selected(strip, *span) if span else strip).adjust_cell_length(self._width)
                segments = list(Segment.apply_style([*text, _THUMB if y in self._thumb else _TRACK], style))
                for each in filters:
                    segments = each.apply(segments, background)
                # The strip is kept beside its frame, so that its id cannot be used again.
                self._framed[key] = (Strip([*left, *segments, *right], outer.width), strip)
            framed[key] = self._framed[key]
            rows[gutter.top + y] = framed[key][0]
        self._framed = framed
        return [row.crop(crop.x, crop.right) for row in rows[crop.y : crop.bottom]]

    def render_line(self, y: int) -> Strip:
        """Outside a paint only the mouse asks, and only it needs the costly offsets."""
        if self._painting or not self._shown:
            return Strip.blank(self.size.width, self.rich_style)
        (index, row), strip = self._shown[min(y, len(self._shown) - 1)]
        past_the_end = y >= len(self._shown)
        segments = [_TRACK] if past_the_end else [*strip, _TRACK]
        return Strip(segments).apply_offsets(0, index * _ROWS_PER_BLOCK + row + past_the_end)

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        first, last = (divmod(end.y, _ROWS_PER_BLOCK)[0] if end else None for end in selection)
        parts = []
        for index in range(first or 0, len(self.blocks) if last is None else min(last + 1, len(self.blocks))):
            block = self.blocks[index]
            for row, (skipped, ending) in enumerate(block.copied(self._width)):
                if span := selection.get_span(index * _ROWS_PER_BLOCK + row):
                    text = block.rows(self._width)[row].text[max(span[0], skipped) : None if span[1] < 0 else span[1]]
                    parts.append((text.rstrip() if ending else text) + ending)
        return "".join(parts).strip("\n"), "\n"

    def text_select_all(self) -> None:
        """A double click would otherwise lay out the whole session."""

    def action_move(self, rows: int) -> None:
        if self._shown:
            top = self._shown[0][0]
            passed = list(islice(self._backward(top), -rows) if rows < 0 else islice(self._forward(top), rows + 1))
            self._top = passed[-1] if passed else top
            self.paint()

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 1))

    def action_first(self) -> None:
        self._top = (0, 0)
        self.paint()

    def action_last(self) -> None:
        self._top = None
        self.paint()

    def on_resize(self) -> None:
        self.refresh()
        self.paint()

    def on_mouse_scroll_up(self, event: events.MouseEvent) -> None:
        self.action_move(-3)

    def on_mouse_scroll_down(self, event: events.MouseEvent) -> None:
        self.action_move(3)

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at and at.x >= self._width and self._thumb:
            self._top = (round(at.y / max(1, self.size.height - 1) * len(self.blocks)), 0)
        elif at and at.y < len(self._shown):
            self.blocks[self._shown[at.y][0][0]].clicked()
        self.paint()


def _selected(strip: Strip, start: int, end: int) -> Strip:

    cuts = [cell_len(strip.text[:start]), strip.cell_length if end < 0 else cell_len(strip.text[:end])]
    before, inside, after = (strip.crop(*ends) for ends in ((0, cuts[0]), cuts, (cuts[1], strip.cell_length)))
    return Strip.join([before, inside.apply_style(Style(reverse=True)), after])
