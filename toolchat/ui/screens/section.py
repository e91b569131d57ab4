"""A part of a page that folds into one line."""

import re
from collections.abc import Callable
from functools import cached_property

from textual.strip import Strip

from toolchat.ui.render.block import Block
from toolchat.ui.render.line import align_ends, make_line, to_strip
from toolchat.ui.theme import ACCENT, MUTED
from toolchat.util.text import one_line


class Section(Block):
    """This block is the heading alone. A `PageView` puts the content below it while it is open."""

    def __init__(
        self,
        title: str,
        text: str,
        make_content: Callable[[], list[Block]],
        *,
        is_open: bool,
        preview: str | None = None,
        size: str = "",
    ) -> None:
        """`text` is what a copy gets. A folded section shows its start, or else the preview's."""
        self.title = title
        self.text = text
        self.is_open = is_open
        self._make_content = make_content
        self._preview = text if preview is None else preview
        self._size = size
        self._is_selected = False
        self._content_text: str | None = None

    @cached_property
    def content(self) -> list[Block]:
        return self._make_content()

    def has_match(self, pattern: re.Pattern[str], width: int) -> bool:
        # Each letter that is typed asks every section again.
        if self._content_text is None:
            self._content_text = "".join([block.search_text(width) for block in self.content])
        return pattern.search(self._content_text) is not None

    def set_open(self, is_open: bool) -> None:
        self.is_open = is_open
        self.invalidate()

    def set_selected(self, is_selected: bool) -> None:
        self._is_selected = is_selected
        self.invalidate()

    def draw(self, width: int) -> list[Strip]:
        arrow = "▾" if self.is_open else "▸"
        preview = "" if self.is_open else one_line(self._preview, width)
        title_style = f"bold reverse {ACCENT}" if self._is_selected else "bold"
        left = make_line((f"{arrow} ", ACCENT), (self.title, title_style), (f"  {preview}", MUTED))
        return [to_strip(align_ends(left, make_line((self._size, MUTED)), width), width)]
