"""Spares a widget that has not changed from being drawn again."""

from typing import Any, Self

from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget


class Still(Widget):
    """Keeps its lines until it is refreshed or resized.

    In every frame Textual asks most widgets on the screen for their lines, changed or not, and
    each works out its colours from all its ancestors again.
    """

    _kept_for: tuple[Size, Region] | None = None
    _kept_lines: list[Strip]

    def refresh(self, *regions: Region, **options: Any) -> Self:
        self._kept_for = None
        return super().refresh(*regions, **options)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._kept_for != (self.outer_size, crop):
            self._kept_lines = self.draw_lines(crop)
            self._kept_for = (self.outer_size, crop)
        return self._kept_lines

    def draw_lines(self, crop: Region) -> list[Strip]:
        return super().render_lines(crop)
