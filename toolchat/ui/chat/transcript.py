"""Turns events into the blocks of the two panes, for live sessions, past ones and replays alike."""

from collections.abc import Iterable

from toolchat.core import events as ev
from toolchat.core.ledger import Ledger
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.card import CallCard
from toolchat.ui.render.fold import Fold
from toolchat.ui.render.line import Styled
from toolchat.ui.render.markdown import MarkdownStream, markdown_blocks
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.theme import ACCENT, BAD, CAUTION, MUTED
from toolchat.util.text import one_line

MAX_NOTE_TITLE_CHARS = 40

_USER_PREFIX = ("› ", f"bold {ACCENT}")
_NOTICE_PREFIXES: dict[ev.Level, Styled] = {
    "info": ("· ", MUTED),
    "warning": ("! ", CAUTION),
    "error": ("✗ ", BAD),
}


class Transcript:
    """Holds the blocks of one session, which a `Panes` draws. It is that widget's `PaneSource`."""

    def __init__(self, past: Iterable[ev.Event] = ()) -> None:
        self.conversation: list[Block] = []
        self.calls: list[Block] = []
        self.ledger = Ledger()
        self.last_answer: str | None = None
        self._are_folds_open = False
        self._cards: dict[int, CallCard] = {}

        # These are the parts of the reply that is streaming.
        self._answer: MarkdownStream | None = None
        self._reasoning: Fold | None = None
        self._streamed_calls: set[int] = set()

        for event in past:
            self.apply(event)

    def catch_up(self) -> None:
        if self._answer is not None:
            self._answer.catch_up()

    def toggle_folds(self) -> None:
        self._are_folds_open = not self._are_folds_open
        for block in self.conversation:
            if isinstance(block, Fold):
                block.set_open(self._are_folds_open)

    def apply(self, event: ev.Event) -> None:
        if not isinstance(event, ev.DELTAS):
            self.ledger.apply(event)
        match event:
            case ev.TextDelta():
                if self._answer is None:
                    self._answer = MarkdownStream(self.conversation)
                self._answer.append(event.text)
            case ev.ArgumentsDelta():
                self._edit_card(event.call).fragments.append(event.text)
            case ev.ReasoningDelta():
                if self._reasoning is None:
                    self._reasoning = self._add_fold("Reasoning")
                self._reasoning.append(event.text)
            case ev.TurnStarted(text=str(text)):
                self._add_paragraph(wrapped_blocks(text, "bold", _USER_PREFIX))
            case ev.ReplyEnded():
                self._end_reply(event)
            case ev.NoteAdded():
                start = one_line(event.text, MAX_NOTE_TITLE_CHARS)
                self._add_fold(f"Told the model: {start}").append(event.text)
            case ev.Notice() if event.offer:
                self._add_notice(f"{event.text} Ctrl+R runs {event.offer}.", event.level)
            case ev.Notice():
                self._add_notice(event.text, event.level)
            case ev.TurnEnded():
                self._end_turn(event)
            case _:
                self._apply_to_card(event)

    def _apply_to_card(self, event: ev.Event) -> None:
        match event:
            case ev.CallStarted():
                self._streamed_calls.add(event.call)
                self._edit_card(event.call, event.index).name = event.name
            case ev.CallTyped():
                card = self._show_whole_call(event.call, index=None)
                card.notes.append("typed by you; /add gives the result to the model")
            case ev.CallReady():
                card = self._edit_card(event.call)
                card.name = event.tool
                card.effect = event.effect
                card.arguments = event.arguments
                card.fragments = []
                if event.guess:
                    card.notes.append(f"guessed: {event.guess}")
            case ev.CallDecided(edited=dict(edited)):
                card = self._edit_card(event.call)
                card.arguments = edited
                card.notes.append("edited by you")
            case ev.CallRunning():
                self._edit_card(event.call).state = "running"
            case ev.CallProgress():
                self._edit_card(event.call).progress = event.text
            case ev.CallEnded():
                card = self._edit_card(event.call)
                card.state = event.state
                card.ended = event

    def _end_reply(self, reply: ev.ReplyEnded) -> None:
        """Finish what was streamed, and add what was not, which in a past session is all of it."""
        if self._answer is not None:
            self._answer.finish(reply.text)
        if reply.reasoning and self._reasoning is None:
            self._add_fold("Reasoning").append(reply.reasoning)
        if reply.text and self._answer is None:
            self.conversation += markdown_blocks(reply.text)
        if reply.text:
            self.last_answer = reply.text

        for name, details in reply.hosted:
            card = self._add_card(name, index=None)
            card.state = "hosted"
            card.notes = [details]
        for call in reply.calls:
            self._show_whole_call(call, call.index)
        for number in self._streamed_calls - {call.number for call in reply.calls}:
            card = self._cards.pop(number)
            card.state = "not_run"
            card.notes = ["it was written inside reasoning, or beside a native call"]
            card.invalidate()

        self._answer = None
        self._reasoning = None
        self._streamed_calls = set()

    def _end_turn(self, ended: ev.TurnEnded) -> None:
        match ended.outcome:
            case "failed":
                self._add_notice(f"{ended.message} Ctrl+R retries.", "error")
            case "limit":
                self._add_notice(f"{ended.message} Ctrl+R goes on.", "warning")
            case "cancelled":
                self._add_notice(ended.message, "info")

    def _add_paragraph(self, blocks: list[Block]) -> None:
        if self.conversation:
            self.conversation.append(GAP)
        self.conversation += blocks

    def _add_notice(self, text: str, level: ev.Level) -> None:
        prefix = _NOTICE_PREFIXES[level]
        _mark, colour = prefix
        self._add_paragraph(wrapped_blocks(text, colour, prefix))

    def _add_fold(self, title: str) -> Fold:
        fold = Fold(title, is_open=self._are_folds_open)
        self._add_paragraph([fold])
        return fold

    def _add_card(self, name: str, index: int | None) -> CallCard:
        if not self._ends_in_call:
            self.conversation.append(GAP)
        card = CallCard(name, index)
        self.calls.append(card)
        self.conversation.append(card.summary)
        return card

    @property
    def _ends_in_call(self) -> bool:
        if not self.calls:
            return False
        card = self.calls[-1]
        return isinstance(card, CallCard) and self.conversation[-1] is card.summary

    def _edit_card(self, number: int, index: int | None = None) -> CallCard:
        """Return a call's card, which is added if need be, and will be drawn again."""
        if number not in self._cards:
            self._cards[number] = self._add_card("", index)
        card = self._cards[number]
        card.invalidate()
        return card

    def _show_whole_call(self, call: ev.Call, index: int | None) -> CallCard:
        card = self._edit_card(call.number, index)
        card.name = call.tool
        card.state = "waiting"
        card.fragments = [call.arguments]
        return card
