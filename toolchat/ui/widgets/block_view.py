"""A scrolling view of blocks that can be searched."""

import re
from dataclasses import dataclass
from typing import Literal

from textual import events
from textual.binding import Binding
from textual.message import Message
from textual.strip import Strip
from textual.timer import Timer
from textual.widget import Widget

from toolchat.ui.render.block import Block
from toolchat.ui.render.search import Search, compile_query
from toolchat.ui.render.search_line import draw_marked_rows, draw_search_line
from toolchat.ui.render.viewport import Position
from toolchat.ui.widgets.scrolling_view import ScrollingView

MAX_QUERY_CHARS = 200

# Matches are counted in slices, with a pause for keys and frames after each.
COUNTING_SECONDS = 0.015
_PAUSE_SECONDS = 0.002

_LINE_KEYS = ("escape", "enter", "up", "down", "backspace", "ctrl+u", "ctrl+w", "ctrl+c")
_LAST_WORD = re.compile(r"\S*\s*$")


class BlockView(ScrollingView):
    """Draws its search line in its last row, and takes the keys for it itself.

    An `Input` would first have to be mounted and focused, and letters typed meanwhile would
    reach the screen's bindings.
    """

    BINDINGS = [
        Binding("slash", "search", show=False),
        Binding("n", "next_match(1)", show=False),
        Binding("N", "next_match(-1)", show=False),
        Binding("escape", "close_search", show=False),
    ]

    @dataclass
    class SearchChanged(Message):
        """The query has changed, or whether the line is open and takes text."""

        view: "BlockView"

    _line: Literal["closed", "typing", "shown"] = "closed"
    _query = ""
    _ignores_case = False
    _search: Search | None = None
    _counting: Timer | None = None
    _previous_focus: Widget | None = None

    @property
    def search_text(self) -> str:
        """What is searched for, or nothing if no search is active."""
        return "" if self._search is None else self._query

    @property
    def is_typing(self) -> bool:
        """Whether letters go to the search line."""
        return self._line == "typing"

    @property
    def has_search_line(self) -> bool:
        return self._line != "closed"

    @property
    def text_height(self) -> int:
        return self.size.height - 1 if self.has_search_line else self.size.height

    def open_search(self, text: str = "") -> None:
        """Open the search line and take the focus, which goes back when the line is closed."""
        if self.is_typing and not text:
            return
        if self.screen.focused is not self:
            self._previous_focus = self.screen.focused
            self.screen.set_focus(self, scroll_visible=False)
        self._set_line("typing")
        self._set_query(text)

    def find(self, text: str, start_block: int = 0) -> None:
        """Go to a text's first match in any letter case, without opening the search line."""
        self.prepare_search(text)
        self._start_search(text, Position(start_block, 0), ignore_case=True)

    def resume_search(self, text: str) -> None:
        """Find a text, with the search line saying what is searched for."""
        self._set_line("shown")
        self.find(text)

    def restart_search(self, origin: Position) -> None:
        """Call this when blocks have shifted, since a search knows them by their indexes."""
        if self._search is not None:
            self._start_search(self._query, origin, ignore_case=self._ignores_case)

    def has_match_ahead(self, direction: int) -> bool:
        """Tell whether a step to the next match, or the previous one, need not wrap around."""
        if self._search is None or self._search.is_counting:
            return True
        return 1 <= self._search.number + direction <= self._search.total

    def prepare_search(self, text: str) -> None:
        """A subclass may change its blocks before each search. The text is empty after the last."""

    def close_search(self) -> None:
        """Take away the line and the marks. The query is kept for `n`."""
        self._search = None
        self.prepare_search("")
        self.post_message(self.SearchChanged(self))
        self._set_line("closed")
        if self._previous_focus is not None and self.screen.focused is self:
            self.screen.set_focus(self._previous_focus, scroll_visible=False)
        self._previous_focus = None
        self.paint()

    def show(self, blocks: list[Block]) -> None:
        if self._search is not None or self.has_search_line:
            self.close_search()
        super().show(blocks)

    def draw_rows(self, positions: list[Position]) -> list[Strip]:
        if self._search is None:
            return super().draw_rows(positions)
        strips = draw_marked_rows(self._search, positions)
        self._schedule_counting()
        return strips

    def draw_bottom_row(self) -> Strip | None:
        if not self.has_search_line:
            return None
        keys = "↑↓ next  esc close" if self.is_typing else "n N next  esc close"
        width = self._viewport.width
        return draw_search_line(self._query, self._search, keys, width, is_typing=self.is_typing)

    # Keys

    def check_consume_key(self, key: str, character: str | None) -> bool:
        """Hide the line's keys from the bindings of the screen, even from those with priority."""
        if self.is_typing:
            return key in _LINE_KEYS or (character is not None and character.isprintable())
        return key == "escape" and self._line == "shown"

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "close_search":
            return self.has_search_line
        if action == "next_match":
            return bool(self._query)
        return True

    def on_key(self, event: events.Key) -> None:
        if self.is_typing and self.check_consume_key(event.key, event.character):
            self._type(event)
        elif event.key == "slash":
            # The binding would run too late for letters that came in the same burst.
            self.action_search()
        else:
            return
        event.stop()
        event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        if self.is_typing:
            event.stop()
            self._set_query(self._query + event.text.strip().partition("\n")[0].rstrip())

    def on_blur(self) -> None:
        # Nothing has the focus while the terminal's window is in the background.
        has_left = self.is_attached and self.screen.focused not in (self, None)
        if has_left and (self.is_typing or self._previous_focus is not None):
            self.close_search()

    def action_search(self) -> None:
        self.open_search()

    def action_close_search(self) -> None:
        self.close_search()

    def action_next_match(self, direction: int) -> None:
        """A view that follows is searched from its end, so there the next match is an older one."""
        self._set_line("shown")
        if self._search is None:
            self._set_query(self._query)
        else:
            self._step(-direction if self._follows else direction)

    def _type(self, event: events.Key) -> None:
        match event.key:
            case "escape" | "ctrl+c":
                self.close_search()
            case "enter":
                self._confirm()
            case "up":
                self._step(-1)
            case "down":
                self._step(1)
            case "backspace":
                self._set_query(self._query[:-1])
            case "ctrl+w":
                self._set_query(_LAST_WORD.sub("", self._query))
            case "ctrl+u":
                self._set_query("")
            case _:
                self._set_query(self._query + (event.character or ""))

    def _confirm(self) -> None:
        """As in less, Enter hands the keys back to the view, where `n` and `N` step."""
        if not self._query:
            self.close_search()
        else:
            self._set_line("shown")
            self.paint()

    # Matches

    def _set_line(self, line: Literal["closed", "typing", "shown"]) -> None:
        if line != self._line:
            self._line = line
            self.post_message(self.SearchChanged(self))

    def _set_query(self, query: str) -> None:
        """Search from the end if the view follows, and otherwise from the first row in sight."""
        self.prepare_search(query)
        top = self._positions[0] if self._positions else Position(0, 0)
        self._start_search(query, None if self._follows else top)

    def _start_search(
        self, query: str, origin: Position | None, *, ignore_case: bool = False
    ) -> None:
        if self._search is not None:
            self._search.abandon()
        self._query = query[:MAX_QUERY_CHARS]
        self._ignores_case = ignore_case
        self._search = None
        if self._query:
            pattern = compile_query(self._query, ignore_case=ignore_case)
            self._search = Search(pattern, self._viewport, origin)
        self.post_message(self.SearchChanged(self))
        self._count()

    def _count(self) -> None:
        # Without a size there is no width. The first frame will schedule the counting.
        if self._search is not None and self.size:
            self._fit_width()
            had_match = self._search.current is not None
            self._search.count(COUNTING_SECONDS)
            if not had_match:
                self._reveal_match(self._search)
        self.paint()

    def _schedule_counting(self) -> None:
        if self._counting is None and self._search is not None and self._search.is_counting:
            self._counting = self.set_timer(_PAUSE_SECONDS, self._go_on_counting)

    def _go_on_counting(self) -> None:
        self._counting = None
        self._count()

    def _step(self, direction: int) -> None:
        if self._search is not None and self.size:
            self._search.step(direction)
            self._reveal_match(self._search)
            self.paint()

    def _reveal_match(self, search: Search) -> None:
        position = search.locate()
        if position is not None:
            self.show_match(position)

    def show_match(self, position: Position) -> None:
        """Scroll to the row in which the current match starts."""
        self._viewport.reveal_row(position, self.text_height)
