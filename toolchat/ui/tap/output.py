"""The pane of what the tapped program prints, and of what the relay has to say."""

import asyncio
from typing import Literal

from textual.binding import Binding
from textual.content import Content

from toolchat.core.events import Level
from toolchat.ui.render.ansi import ansi_blocks
from toolchat.ui.render.block import Block
from toolchat.ui.render.line import Styled
from toolchat.ui.render.printed import keep_last_redraws
from toolchat.ui.render.text_blocks import MAX_BLOCK_CHARS, WrappedText, wrapped_blocks
from toolchat.ui.render.viewport import Position
from toolchat.ui.theme import BAD, CAUTION, MUTED
from toolchat.ui.widgets.block_view import BlockView

OutputSize = Literal["show", "zoom", "hide"]

MAX_BLOCKS = 200
FRAME_SECONDS = 1 / 10

_MAX_UNDRAWN_CHARS = MAX_BLOCKS * MAX_BLOCK_CHARS
_PREFIXES: dict[Level, Styled] = {
    "info": ("· ", MUTED),
    "warning": ("! ", CAUTION),
    "error": ("✗ ", BAD),
}


class OutputPane(BlockView):
    """Keeps the last MAX_BLOCKS blocks, and paints at most once in FRAME_SECONDS."""

    BINDINGS = [Binding("z", "screen.toggle_output_zoom", show=False)]

    def __init__(self) -> None:
        super().__init__(id="output", follow=True)
        self._finished: list[Block] = []
        # More may yet be added to this text, or its last line be drawn again.
        self._end = ""
        self._has_dropped = False
        self._next_frame: asyncio.TimerHandle | None = None

    def show_title(self, title: Content) -> None:
        self.border_title = Content.assemble(" ", title, " ")

    def add_output(self, text: str) -> None:
        self._end += text
        if len(self._end) > _MAX_UNDRAWN_CHARS:
            self._end = self._end[-_MAX_UNDRAWN_CHARS:]
            self._has_dropped = True
        self._ask_for_frame()

    def add_notice(self, text: str, level: Level = "info") -> None:
        self._finished += _draw_output(self._end)
        self._end = ""
        prefix = _PREFIXES[level]
        _mark, colour = prefix
        self._finished += wrapped_blocks(text, colour, prefix)
        self._ask_for_frame()

    def _ask_for_frame(self) -> None:
        if self._next_frame is None:
            self._next_frame = asyncio.get_running_loop().call_later(FRAME_SECONDS, self.catch_up)

    def catch_up(self) -> None:
        """Paint now, without waiting for the next frame."""
        if self._next_frame is not None:
            self._next_frame.cancel()
            self._next_frame = None
        if not self.is_attached:
            return
        self._finish_long_end()
        excess = max(0, len(self._finished) - MAX_BLOCKS)
        del self._finished[:excess]
        self._has_dropped |= excess > 0

        heading: list[Block] = []
        if self._has_dropped:
            heading.append(WrappedText("… earlier output is not kept", MUTED))
        self._replace_blocks(heading + self._finished + _draw_output(self._end), excess)
        self.fit_height()
        self.paint()

    def fit_height(self) -> None:
        """Take no more rows than there are to show. The style sheet has the limit."""
        if self.has_class("-zoomed"):
            self.styles.height = "1fr"
            return
        room = self.screen.size
        rows = 1 + self.has_search_line  # The title has the first.
        for block in reversed(self.blocks):
            if rows > room.height:
                break
            rows += block.height(self.wrap_width if self.size else room.width)
        self.styles.height = min(rows, room.height)

    def on_block_view_search_changed(self) -> None:
        self.fit_height()

    def _finish_long_end(self) -> None:
        if len(self._end) <= MAX_BLOCK_CHARS:
            return
        cut = self._end.rfind("\n", -MAX_BLOCK_CHARS) + 1
        if not cut:  # A progress bar's line grows without end, though little of it shows.
            start, _, last = self._end.rpartition("\n")
            redrawn = last.rfind("\r", 0, -1)
            if len(last) - redrawn <= MAX_BLOCK_CHARS:
                self._finished += _draw_output(start)
                self._end = last[redrawn + 1 :]
                return
            cut = len(self._end)
        self._finished += _draw_output(self._end[:cut])
        self._end = self._end[cut:]

    def _replace_blocks(self, blocks: list[Block], dropped_count: int) -> None:
        """Whoever has scrolled back keeps their place while earlier blocks are dropped."""
        if not dropped_count or not self.visible_positions:
            self.blocks = blocks
            return
        is_following = self.is_at_end
        top = self.visible_positions[0]
        top_block = self.blocks[top.block]
        self.blocks = blocks
        place = (
            Position(blocks.index(top_block), top.row) if top_block in blocks else Position(0, 0)
        )
        if not is_following:
            self.scroll_to_position(place)
        self.restart_search(place)


def _draw_output(text: str) -> list[Block]:
    if not text:
        return []
    return ansi_blocks(keep_last_redraws(text).removesuffix("\n"))
