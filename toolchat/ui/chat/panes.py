"""The conversation and the calls, side by side."""

import asyncio
import time
from typing import Protocol

from textual.app import ComposeResult
from textual.widget import Widget

from toolchat.config.schema import Limits
from toolchat.core import events as ev
from toolchat.core.ledger import Ledger
from toolchat.ui.render.block import Block
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.theme import MUTED
from toolchat.ui.widgets.block_view import BlockView
from toolchat.util.formatting import format_count

FRAME_SECONDS = 1 / 16

_DELTA_DELAY_SECONDS = 0.002

# The steps of a quick call come within moments of each other, and a frame would hold them up.
_STEP_DELAY_SECONDS = 0.03


class PaneSource(Protocol):
    """Turns a session's events into the blocks of the two panes."""

    conversation: list[Block]
    calls: list[Block]
    ledger: Ledger

    def apply(self, event: ev.Event) -> None:
        """Take in one event. This is called for every delta, so it must lay nothing out."""

    def catch_up(self) -> None:
        """Bring the blocks up to date with all the events. This is called before each frame."""


class Panes(Widget):
    """Passes events to its source at once, and paints at most once in FRAME_SECONDS."""

    def __init__(self, source: PaneSource, limits: Limits, greeting: str = "") -> None:
        """The greeting is shown while the conversation is empty."""
        super().__init__()
        self._source = source
        self._limits = limits
        self._greeting = wrapped_blocks(greeting, MUTED)
        self._no_calls = wrapped_blocks("Each call appears here as it streams.", MUTED)
        self._next_frame: asyncio.TimerHandle | None = None
        self._painted_at = 0.0
        self._shown_budget: str | None = None

        self._conversation = BlockView(
            self._greeting, id="conversation", classes="pane", follow=True
        )
        self._conversation.border_title = "Conversation"
        self._calls = BlockView(self._no_calls, id="calls", classes="pane empty", follow=True)
        self._calls.border_title = "Calls"

    def compose(self) -> ComposeResult:
        yield self._conversation
        yield self._calls

    def show(self, source: PaneSource) -> None:
        """Show another session, from its end."""
        self._source = source
        self._conversation.show([])
        self._calls.show([])
        self.paint()

    def apply(self, event: ev.Event) -> None:
        """Pass an event to the source, and see that a frame will show it."""
        self._source.apply(event)
        if self._next_frame is not None:
            return
        min_delay = _DELTA_DELAY_SECONDS if isinstance(event, ev.DELTAS) else _STEP_DELAY_SECONDS
        until_due = self._painted_at + FRAME_SECONDS - time.monotonic()
        loop = asyncio.get_running_loop()
        self._next_frame = loop.call_later(max(min_delay, until_due), self.paint)

    def paint(self) -> None:
        """Paint now, without waiting for the next frame."""
        if self._next_frame is not None:
            self._next_frame.cancel()
            self._next_frame = None
        self._painted_at = time.monotonic()
        if not self.is_attached:
            return

        self._source.catch_up()
        self._conversation.blocks = self._source.conversation or self._greeting
        self._calls.blocks = self._source.calls or self._no_calls
        self._calls.set_class(not self._source.calls, "empty")
        self._show_budget()
        self._conversation.paint()
        self._calls.paint()

    def _show_budget(self) -> None:
        ledger = self._source.ledger
        calls = f"{ledger.turn_calls}/{self._limits.calls} calls"
        chars = f"{format_count(ledger.turn_result_chars)}/{format_count(self._limits.turn_chars)}"
        budget = f"{calls} · {chars}"
        # Setting a subtitle, even the same one, would draw the whole pane again.
        if budget != self._shown_budget:
            self._shown_budget = budget
            self._calls.border_subtitle = budget

    def follow(self) -> None:
        """Scroll both panes to their ends, where they then stay."""
        self._conversation.action_last()
        self._calls.action_last()

    def turn_page(self, pages: int) -> None:
        """Scroll the calls if they have the focus, and otherwise the conversation."""
        view = self._calls if self._calls.has_focus else self._conversation
        view.action_page(pages)
