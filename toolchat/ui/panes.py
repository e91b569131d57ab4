"""The conversation and the calls, side by side. Events change the transcript; a timer paints."""

import asyncio
import time

from textual.app import ComposeResult
from textual.widget import Widget

from toolchat import events as ev
from toolchat.config.schema import Limits
from toolchat.text import short_count
from toolchat.ui.lines.blocks import Block, words
from toolchat.ui.lines.view import BlockView
from toolchat.ui.theme import MUTED
from toolchat.ui.transcript import Transcript

FRAME_SECONDS = 1 / 16


class Panes(Widget):
    def __init__(self, limits: Limits, greeting: str = "") -> None:
        super().__init__()
        self.transcript = Transcript()
        self.conversation = BlockView(id="conversation", classes="pane", follow=True)
        self.calls = BlockView(id="calls", classes="pane empty", follow=True)
        self.conversation.border_title, self.calls.border_title = "Conversation", "Calls"
        self._limits = limits
        self._greeting: list[Block] = words(greeting, MUTED)
        self._no_calls: list[Block] = words("Each call appears here as it streams.", MUTED)
        self._frame: asyncio.TimerHandle | None = None
        self._painted_at = 0.0
        self._budget = ""

    def compose(self) -> ComposeResult:
        self.conversation.blocks, self.calls.blocks = self._greeting, self._no_calls
        yield self.conversation
        yield self.calls

    def start_over(self, past: list[ev.Event]) -> None:
        self.transcript = Transcript()
        for event in past:
            self.transcript.apply(event)
        self.conversation.show([])
        self.calls.show([])
        self.paint()

    def apply(self, event: ev.Event) -> None:
        self.transcript.apply(event)
        if self._frame is None:
            # The steps of a quick call come within moments of each other, and a frame would hold them up.
            soonest = 0.002 if isinstance(event, ev.DELTAS) else 0.03
            wait = max(soonest, self._painted_at + FRAME_SECONDS - time.monotonic())
            self._frame = asyncio.get_running_loop().call_later(wait, self.paint)

    def paint(self) -> None:
        if self._frame:
            self._frame.cancel()
        self._frame, self._painted_at = None, time.monotonic()
        if not self.is_attached:
            return
        transcript, limits = self.transcript, self._limits
        transcript.catch_up()
        self.conversation.blocks = transcript.conversation or self._greeting
        self.calls.blocks = transcript.calls or self._no_calls
        self.calls.set_class(not transcript.calls, "empty")
        ledger = transcript.ledger
        budget = f"{ledger.calls}/{limits.calls} calls · {short_count(ledger.chars)}/{short_count(limits.turn_chars)}"
        if budget != self._budget:
            self.calls.border_subtitle = self._budget = budget
        self.conversation.paint()
        self.calls.paint()
