"""Turns a session's events into the cards of the panel, under a divider for each turn."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from toolchat.core import events as ev
from toolchat.core.status import CallOutput, CallTraffic
from toolchat.ui.render.block import Block

if TYPE_CHECKING:
    from toolchat.ui.render.call_facts import CallFacts
    from toolchat.ui.render.card import CallCard
    from toolchat.ui.render.divider import Divider

_TYPED_TITLE = "Run by you"


class CallLog:
    def __init__(self, on_card_added: Callable[[CallCard], None]) -> None:
        self.blocks: list[Block] = []
        self.cards: list[CallCard] = []
        self.latest_batch: list[CallCard] = []
        """These are the cards of the latest reply's calls."""
        self.has_failures = False
        self.is_settled = False
        """The latest turn has ended with no failed call, so no card needs reading."""
        self._on_card_added = on_card_added
        self._cards_by_number: dict[int, CallCard] = {}
        self._dividers: dict[CallCard, Divider] = {}
        self._divider: Divider | None = None
        self._turn_count = 0
        self._streamed_numbers: set[int] = set()

    def find(self, number: int) -> CallCard | None:
        return self._cards_by_number.get(number)

    def find_card(self, block: Block) -> CallCard | None:
        """Return the card that a block is, or whose line in the conversation it is."""
        return next((card for card in reversed(self.cards) if block in (card, card.line)), None)

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.ArgumentsDelta():
                self._edit(event.call).fragments.append(event.text)
            case ev.TurnStarted(text=str()):
                self._turn_count += 1
                self._divider = None
            case ev.TurnEnded():
                calls = [] if self._divider is None else self._divider.calls
                self.is_settled = not any(call.has_failed for call in calls)
            case ev.CallStarted():
                self._streamed_numbers.add(event.call)
                call = self._edit(event.call)
                call.name = event.name
                call.index = event.index
            case ev.ReplyEnded():
                self._end_reply(event)
            case ev.CallTyped():
                card = self._add_card(event.call.number, _TYPED_TITLE)
                self._show_whole_call(event.call)
                self.latest_batch = [card]
            case _:
                self._follow_gate(event)

    def _follow_gate(self, event: ev.Event) -> None:
        match event:
            case ev.CallReady():
                call = self._edit(event.call)
                call.name = event.tool
                call.effect = event.effect
                call.valid_arguments = event.arguments
                call.fragments = []
                call.note_mends(event)
            case ev.CallDecided(approved=True):
                call = self._edit(event.call)
                call.approved_by = event.by
                if event.edited is not None:
                    call.valid_arguments = event.edited
                    call.was_edited = True
                    call.notes.append("edited by you")
            case ev.CallRunning():
                call = self._edit(event.call)
                call.state = "running"
                call.diff = event.diff
            case ev.CallPassedOn():
                call = self._edit(event.call)
                call.state = "passed_on"
                call.was_passed_on = True
            case ev.CallProgress():
                self._edit(event.call).progress = event
            case CallOutput():
                call = self._edit(event.call)
                call.printed = call.printed.extended(event.text)
            case CallTraffic():
                call = self._edit(event.call)
                if call.ended is None:
                    call.traffic += event.lines
            case ev.CallEnded():
                self._edit(event.call).end(event)
                self.has_failures |= event.state in ev.FAILED_STATES

    def _end_reply(self, reply: ev.ReplyEnded) -> None:
        """Add what was not streamed, which in a past session is all of it."""
        for name, details in reply.hosted:
            hosted = self._add_card(None, self._turn_title).call
            hosted.name = name
            hosted.state = "hosted"
            hosted.notes = [details]
        for call in reply.calls:
            self._show_whole_call(call)
        self.latest_batch = [self._cards_by_number[call.number] for call in reply.calls]

        for number in self._streamed_numbers - {call.number for call in reply.calls}:
            dropped = self._edit(number)
            dropped.state = "not_run"
            dropped.notes = ["it was written inside reasoning, or beside a native call"]
            # A later call may get its number.
            dropped.number = None
            del self._cards_by_number[number]
        self._streamed_numbers = set()

    def _show_whole_call(self, whole: ev.Call) -> None:
        call = self._edit(whole.number)
        call.name = whole.tool
        call.state = "waiting"
        call.fragments = [whole.arguments]

    @property
    def _turn_title(self) -> str:
        return f"Turn {max(1, self._turn_count)}"

    def _edit(self, number: int) -> CallFacts:
        """Return a call, whose card is added if need be, and will be drawn again."""
        card = self.find(number) or self._add_card(number, self._turn_title)
        card.invalidate()
        self._dividers[card].invalidate()
        return card.call

    def _add_card(self, number: int | None, title: str) -> CallCard:
        # Cards are loaded for the first call, and so not for the first paint.
        from toolchat.ui.render.call_facts import CallFacts
        from toolchat.ui.render.card import CallCard
        from toolchat.ui.render.divider import Divider

        if self._divider is None or self._divider.title != title:
            self._divider = Divider(title)
            self.blocks.append(self._divider)
        divider = self._divider
        self.is_settled = False

        card = CallCard(CallFacts(number))
        divider.calls.append(card.call)
        divider.invalidate()
        self._dividers[card] = divider
        self.blocks.append(card)
        self.cards.append(card)
        if number is not None:
            self._cards_by_number[number] = card
        self._on_card_added(card)
        return card
