"""Events into the blocks of the two panes. It draws live sessions, past ones and replays alike."""

from textual.strip import Strip

from toolchat import events as ev
from toolchat.engine.ledger import Ledger
from toolchat.text import one_line, short_count
from toolchat.ui.cards import Card
from toolchat.ui.lines.blocks import GAP, Block, line, strip_of, words
from toolchat.ui.lines.markdown import MarkdownStream, markdown
from toolchat.ui.theme import ACCENT, BAD, CAUTION, MUTED

_LEVELS = {"info": ("· ", MUTED), "warning": ("! ", CAUTION), "error": ("✗ ", BAD)}
_OUTCOMES: dict[str, tuple[ev.Level, str]] = {
    "failed": ("error", " Ctrl+R retries."),
    "limit": ("warning", " Ctrl+R goes on."),
    "cancelled": ("info", ""),
}
_UNFOLDED_CHARS = 20_000


class Folded(Block):
    """One line that opens on a click."""

    def __init__(self, title: str, *, unfolded: bool = False) -> None:
        self.title, self.unfolded, self.parts, self.size = title, unfolded, list[str](), 0

    def add(self, text: str) -> None:
        self.parts.append(text)
        self.size += len(text)
        self.changed()

    def clicked(self) -> None:
        self.unfolded = not self.unfolded
        self.changed()

    def draw(self, width: int) -> list[Strip]:
        title = f"{'▾' if self.unfolded else '▸'} {self.title}, {short_count(self.size)} characters"
        rows = [strip_of(line((title, MUTED)), width)]
        if self.unfolded:
            cut = "(The inspector has the start.) …" if self.size > _UNFOLDED_CHARS else ""
            text = cut + "".join(self.parts)[-_UNFOLDED_CHARS:].strip()
            rows += [row for block in words(text, f"italic {MUTED}", ("  ", "")) for row in block.rows(width)]
        return rows


class Transcript:
    def __init__(self) -> None:
        self.conversation: list[Block] = []
        self.calls: list[Block] = []
        self.ledger = Ledger()
        self.last_answer = ""
        self._unfolded = False
        self._cards: dict[int, Card] = {}
        self._streaming: set[int] = set()
        self._answer: MarkdownStream | None = None
        self._reasoning: Folded | None = None

    def catch_up(self) -> None:
        if self._answer:
            self._answer.catch_up()

    def toggle_reasoning(self) -> None:
        self._unfolded = not self._unfolded
        for block in self.conversation:
            if isinstance(block, Folded) and block.unfolded != self._unfolded:
                block.clicked()

    def apply(self, event: ev.Event) -> None:
        if not isinstance(event, ev.DELTAS):
            self.ledger.apply(event)
        match event:
            case ev.TextDelta():
                self._answer = self._answer or MarkdownStream(self.conversation)
                self._answer.deltas.append(event.text)
            case ev.ArgumentsDelta():
                self._card(event.call).fragments.append(event.text)
            case ev.ReasoningDelta():
                self._reasoning = self._reasoning or self._fold("Reasoning")
                self._reasoning.add(event.text)
            case ev.TurnStarted(text=str(text)):
                self._say(words(text, "bold", ("› ", f"bold {ACCENT}")))
            case ev.ReplyEnded():
                self._end_reply(event)
            case ev.NoteAdded():
                self._fold(f"Told the model: {one_line(event.text, 40)}").add(event.text)
            case ev.Notice():
                self._notice(event.text + (f" Ctrl+R runs {event.offer}." if event.offer else ""), event.level)
            case ev.TurnEnded() if event.outcome in _OUTCOMES:
                level, advice = _OUTCOMES[event.outcome]
                self._notice(event.message + advice, level)
            case _:
                self._apply_to_card(event)

    def _apply_to_card(self, event: ev.Event) -> None:
        match event:
            case ev.CallStarted():
                self._streaming.add(event.call)
                self._card(event.call, event.index).name = event.name
            case ev.CallTyped():
                self._settle(event.call, None).notes.append("typed by you; /add gives the result to the model")
            case ev.CallReady():
                card = self._card(event.call)
                card.name, card.effect, card.arguments, card.fragments = (event.tool, event.effect, event.arguments, [])
                card.notes += [f"guessed: {event.guess}"] if event.guess else []
            case ev.CallDecided(edited=dict(edited)):
                card = self._card(event.call)
                card.arguments, card.notes = edited, [*card.notes, "edited by you"]
            case ev.CallRunning():
                self._card(event.call).state = "running"
            case ev.CallProgress():
                self._card(event.call).progress = event.text
            case ev.CallEnded():
                card = self._card(event.call)
                card.state, card.ended = event.state, event

    def _say(self, blocks: list[Block]) -> None:
        self.conversation += [GAP, *blocks] if self.conversation else blocks

    def _notice(self, text: str, level: ev.Level) -> None:
        self._say(words(text, _LEVELS[level][1], _LEVELS[level]))

    def _fold(self, title: str) -> Folded:
        self._say([folded := Folded(title, unfolded=self._unfolded)])
        return folded

    def _add_card(self, card: Card) -> Card:
        if not (self.calls and isinstance(last := self.calls[-1], Card) and self.conversation[-1] is last.mention):
            self.conversation.append(GAP)
        self.calls.append(card)
        self.conversation.append(card.mention)
        return card

    def _card(self, number: int, index: int | None = None) -> Card:
        """Whoever asks for a card is about to change it."""
        if number not in self._cards:
            self._cards[number] = self._add_card(Card("", index))
        self._cards[number].changed()
        return self._cards[number]

    def _settle(self, call: ev.Call, index: int | None) -> Card:
        card = self._card(call.number, index)
        card.name, card.state, card.fragments = call.tool, "waiting", [call.arguments]
        return card

    def _end_reply(self, reply: ev.ReplyEnded) -> None:
        if self._answer:
            self._answer.finish(reply.text)
        if reply.reasoning and not self._reasoning:
            self._fold("Reasoning").add(reply.reasoning)
        if reply.text and not self._answer:
            self.conversation += markdown(reply.text)
        self.last_answer = reply.text or self.last_answer
        for name, details in reply.hosted:
            card = self._add_card(Card(name, None))
            card.state, card.notes = "hosted", [details]
        for call in reply.calls:
            self._settle(call, call.index)
        for number in self._streaming - {call.number for call in reply.calls}:
            card = self._cards.pop(number)
            card.state, card.notes = "not_run", ["it was written inside reasoning, or beside a native call"]
            card.changed()
        self._answer, self._reasoning, self._streaming = None, None, set()
