"""Places a scrollbar's thumb by rows, and finds the row for a place of the thumb."""

from toolchat.ui.render.heights import Heights
from toolchat.ui.render.viewport import Position, Viewport

MIN_THUMB_ROWS = 2


class Scrollbar:
    def __init__(self, viewport: Viewport) -> None:
        self.thumb = range(0)
        self._viewport = viewport
        self._heights = Heights()
        self._height = 0
        # These are the first row in sight and the number of all, when the thumb was last placed.
        self._top = Position(0, 0)
        self._total = 0

    def place_thumb(self, visible: list[Position], height: int) -> None:
        """There is no thumb if everything is in sight."""
        viewport = self._viewport
        is_at_top = not visible or not viewport.has_rows_before(visible[0])
        is_at_end = not visible or not viewport.has_rows_after(visible[-1])
        if is_at_top and is_at_end:
            self.thumb = range(0)
            return

        self._heights.update(viewport.blocks, viewport.width)
        for index in {position.block for position in visible}:
            self._heights.correct(index, viewport.blocks[index].height(viewport.width))
        total = max(height + 1, self._heights.total)
        size = _clamp(round(height * height / total), MIN_THUMB_ROWS, max(1, height - 1))
        travel = height - size

        top = visible[0]
        if is_at_top:
            start = 0
        elif is_at_end:
            start = travel
        else:
            share = (self._heights.rows_before(top.block) + top.row) / (total - height)
            start = self._keep_direction(round(share * travel), top, total, height)
            # The thumb touches an end only when the text does.
            start = _clamp(start, 1, max(0, travel - 1))

        self.thumb = range(start, start + size)
        self._height = height
        self._top = top
        self._total = total

    def drag_thumb(self, start: int) -> None:
        """Scroll so that the thumb starts at this row."""
        viewport = self._viewport
        travel = self._height - len(self.thumb)
        self._heights.update(viewport.blocks, viewport.width)
        hidden_rows = self._heights.total - self._height
        if start <= 0:
            viewport.scroll_to_block(0)
        elif start >= travel or hidden_rows <= 0:
            viewport.scroll_to_end()
        else:
            index, share = self._heights.find(round(start / travel * hidden_rows))
            row = round(share * viewport.blocks[index].height(viewport.width))
            viewport.scroll_to(Position(index, row))

    def _keep_direction(self, start: int, top: Position, total: int, height: int) -> int:
        """A corrected guess must not move the thumb against the text."""
        if not self.thumb or height != self._height:
            return start
        if top > self._top:
            return max(start, self.thumb.start)
        if top < self._top:
            return min(start, self.thumb.start)
        return self.thumb.start if total == self._total else start


def _clamp(value: int, least: int, most: int) -> int:
    """If the bounds cross, the upper one wins."""
    return min(max(value, least), most)
