"""The conversation and the panel of calls, which follow each other."""

from __future__ import annotations

import asyncio
import time
from typing import TYPE_CHECKING

from textual.binding import Binding
from textual.message import Message

from toolchat.config.schema import Limits
from toolchat.core import events as ev
from toolchat.core.ledger import Ledger
from toolchat.ui.chat.call_list import CallList
from toolchat.ui.chat.frames import find_next_beat
from toolchat.ui.chat.transcript import Transcript
from toolchat.ui.render.block import Block
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.theme import MUTED
from toolchat.ui.widgets.block_view import BlockView
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.ui.widgets.split import Split
from toolchat.util.formatting import format_count, pluralize

if TYPE_CHECKING:
    from toolchat.ui.render.card import CallCard

SHARE_STEP = 5

_DELTA_DELAY_SECONDS = 0.002

# These change nothing but the conversation.
_PROSE_EVENTS = (ev.TextDelta, ev.ReasoningDelta, ev.StreamReceived)

# The steps of a quick call come within moments of each other, and a frame would hold them up.
_STEP_DELAY_SECONDS = 0.03

# While a call is asked about, its batch gets no more of the conversation than one row in this many.
_ROWS_PER_BATCH_LINE = 4


class Panes(Split):
    """Passes events to its transcript at once, and paints at most once on each beat."""

    BINDINGS = [
        Binding("escape", "leave", show=False),
        Binding("tab,shift+tab", "switch", show=False),
        Binding("z", "toggle_zoom", show=False),
        Binding("left,plus,equals_sign", f"resize({SHARE_STEP})", show=False),
        Binding("right,minus", f"resize({-SHARE_STEP})", show=False),
    ]

    class HintsChanged(Message):
        """The panes' `hints` may be others now."""

    class Left(Message):
        """The user is done with the panes, so the focus should go elsewhere."""

    def __init__(
        self,
        transcript: Transcript,
        limits: Limits,
        greeting: str = "",
        *,
        is_live: bool = True,
    ) -> None:
        """The greeting is shown while the conversation is empty. A replay is not live."""
        self._greeting = wrapped_blocks(greeting, MUTED)
        self.conversation = BlockView(self._greeting, id="conversation", follow=True)
        self.calls = CallList(transcript.calls, is_live=is_live)
        super().__init__(self.conversation, self.calls)

        self.is_panel_wanted = True
        self._transcript = transcript
        self._limits: Limits | None = limits
        self._asked_number: int | None = None
        self._was_call_clicked = False
        self._next_frame: asyncio.TimerHandle | None = None
        self._painted_at = 0.0
        self._has_only_prose = True  # No other event has come since the last frame.
        self._shown_budget: str | None = None
        self._shown_hints: tuple[KeyHint, ...] | None = None

    # What it shows

    def show(self, transcript: Transcript) -> None:
        """Show another session, from its end."""
        self._transcript = transcript
        self.zoom(None)
        self.calls.show_log(transcript.calls)
        self.conversation.show([])
        self.paint()

    def show_greeting(self, greeting: list[Block]) -> None:
        self._greeting = greeting
        self.paint()

    def show_limits(self, limits: Limits | None) -> None:
        """Another program's conversation has no limits."""
        self._limits = limits
        self.paint()

    def show_panel(self, is_wanted: bool) -> None:
        """Even a wanted panel waits for the first call."""
        self.is_panel_wanted = is_wanted
        self.paint()

    def show_question(self, call_number: int | None) -> None:
        """Keep the model's explanation in view while a dialog asks about this call."""
        self._asked_number = call_number
        if call_number is not None:
            self.follow()
        self.paint()

    def apply(self, event: ev.Event) -> None:
        """Pass an event to the transcript, and see that a frame will show it."""
        self._transcript.apply(event)
        self._has_only_prose &= isinstance(event, _PROSE_EVENTS)
        if self._next_frame is not None:
            return
        min_delay = _DELTA_DELAY_SECONDS if isinstance(event, ev.DELTAS) else _STEP_DELAY_SECONDS
        until_due = find_next_beat(self._painted_at) - time.monotonic()
        loop = asyncio.get_running_loop()
        self._next_frame = loop.call_later(max(min_delay, until_due), self._paint_frame)

    def _paint_frame(self) -> None:
        if not self._has_only_prose:
            self.paint()
        elif self._start_frame():
            with self.conversation.writing_directly():
                self.conversation.paint()

    def _start_frame(self) -> bool:
        """Bring the conversation's blocks up to date, unless the panes are gone."""
        if self._next_frame is not None:
            self._next_frame.cancel()
            self._next_frame = None
        self._painted_at = time.monotonic()
        self._has_only_prose = True
        if not self.is_attached:
            return False
        self._transcript.catch_up()
        self.conversation.blocks = self._list_conversation_blocks()
        return True

    def paint(self) -> None:
        """Paint now, without waiting for the next frame."""
        if not self._start_frame():
            return
        self._place_panel()
        self._show_budget()
        self.conversation.paint()
        self.calls.paint_changes()
        self._check_hints()

    def on_resize(self) -> None:
        self.call_next(self.paint)

    def _list_conversation_blocks(self) -> list[Block]:
        blocks = self._transcript.conversation
        if self._asked_number is None:
            return blocks or self._greeting

        # The dialog lists the later calls, and many earlier ones would push the explanation out.
        batch = self._transcript.calls.latest_batch
        so_far = [card for card in batch if (card.call.number or 0) <= self._asked_number]
        shown = so_far[-max(1, self.size.height // _ROWS_PER_BATCH_LINE) :]
        hidden = {card.line for card in batch} - {card.line for card in shown}
        return [block for block in blocks if block not in hidden]

    def _place_panel(self) -> None:
        gives_way = self.is_stacked and self._asked_number is not None
        is_shown = self.has_calls and self.is_panel_wanted and not gives_way
        if not is_shown and self.calls.has_focus:
            self.post_message(self.Left())
        self.show_side(is_shown)
        # The conversation has the same lines, and the answer needs the room.
        self.shrink_side(self._transcript.calls.is_settled and self.calls.selected is None)

    def _show_budget(self) -> None:
        if self._limits is None:
            budget = pluralize(len(self._transcript.calls.cards), "call")
        else:
            budget = _describe_budget(self._transcript.ledger, self._limits)
        # Setting a title, even the same one, would draw the whole pane again.
        if budget != self._shown_budget:
            self._shown_budget = budget
            self.calls.border_title = f" {budget} "

    # Moving about

    @property
    def has_calls(self) -> bool:
        return bool(self._transcript.calls.cards)

    @property
    def is_at_end(self) -> bool:
        """Nothing is selected, and the conversation has not been scrolled back."""
        return self.calls.selected is None and self.conversation.is_at_end

    @property
    def selected_call(self) -> int | None:
        card = self.calls.selected
        return None if card is None else card.call.number

    def focus_calls(self, card: CallCard | None = None) -> bool:
        """Select this card, or else the selected or latest one. Tell whether there is any."""
        if not self.has_calls:
            return False
        self.show_panel(True)
        if self.zoomed is self.conversation:
            self.zoom(None)
        self.screen.set_focus(self.calls)
        self.calls.select(card or self.calls.selected or self._transcript.calls.cards[-1])
        return True

    def follow(self) -> None:
        """Scroll both panes to their ends, where they then stay."""
        if self.calls.selected is not None:
            self.calls.select(None)
        if self.zoomed is not None:
            self.zoom(None)
        self.conversation.action_last()
        self.calls.action_last()

    def search(self, text: str = "") -> None:
        self._current_view.open_search(text)

    def turn_page(self, pages: int) -> None:
        self._current_view.action_page(pages)

    @property
    def _current_view(self) -> BlockView:
        if self.calls.has_focus or self.zoomed is self.calls:
            return self.calls
        return self.conversation

    def on_call_list_selected(self) -> None:
        card = self.calls.selected
        if card is not None and card.line in self.conversation.blocks:
            self.conversation.reveal(self.conversation.blocks.index(card.line))
        self.paint()

    def on_block_view_block_clicked(self, click: BlockView.BlockClicked) -> None:
        card = self._transcript.calls.find_card(click.block)
        # The first click of two moves the cards, so the second may be on another.
        if click.chain > 1 and self._was_call_clicked:
            self.calls.action_open()
            return
        self._was_call_clicked = card is not None
        if card is not None:
            self.focus_calls(card)

    # Keys

    @property
    def hints(self) -> tuple[KeyHint, ...] | None:
        """These are the keys of the pane that has the focus, if one has."""
        view = self._current_view
        if not view.has_focus:
            return None
        if view.is_typing:
            return (KeyHint("esc", "close"), KeyHint("↑↓", "next match"))

        hints = [KeyHint("esc", "back")]
        hints += self.calls.hints if view is self.calls else [KeyHint("↑↓", "scroll")]
        hints.append(KeyHint("z", "zoom" if self.zoomed is None else "unzoom"))
        hints.append(KeyHint("/", "search"))
        if view is self.calls:
            hints += [KeyHint("c", "copy arguments"), KeyHint("tab", "conversation")]
        if self.calls.display and self.zoomed is None:
            hints.append(KeyHint("←→", "resize"))
        return tuple(hints)

    def _check_hints(self) -> None:
        hints = self.hints
        if hints != self._shown_hints:
            self._shown_hints = hints
            self.post_message(self.HintsChanged())

    def on_descendant_focus(self) -> None:
        self._check_hints()

    def on_descendant_blur(self) -> None:
        self._check_hints()

    def on_block_view_search_changed(self) -> None:
        self._check_hints()

    def action_leave(self) -> None:
        self.follow()
        self.post_message(self.Left())

    def action_switch(self) -> None:
        self.zoom(None)
        if self.calls.has_focus:
            self.screen.set_focus(self.conversation)
        else:
            self.post_message(self.Left())

    def action_toggle_zoom(self) -> None:
        self.zoom(self._current_view if self.zoomed is None else None)
        self._check_hints()

    def action_resize(self, step: int) -> None:
        self.set_share(self.share + step)


def _describe_budget(ledger: Ledger, limits: Limits) -> str:
    calls = f"{min(ledger.turn_calls, limits.calls)} of {limits.calls} calls"
    spent_chars = format_count(min(ledger.turn_result_chars, limits.turn_chars))
    return f"{calls} · {spent_chars} of {format_count(limits.turn_chars)} characters"
