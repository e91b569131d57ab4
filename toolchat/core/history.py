"""The conversation as a model will read it, in no provider's format."""

from dataclasses import dataclass, field, replace

from toolchat.core import events as ev
from toolchat.core.paging import cut_result
from toolchat.core.tools import Json
from toolchat.core.trims import KeptTrims, Trim

SHORTENED_RESULT_CHARS = 240


@dataclass(frozen=True)
class UserMessage:
    text: str
    media: list[ev.Media] = field(default_factory=list)


@dataclass(frozen=True)
class Round:
    """One reply, with the results of its calls. They are kept and dropped together."""

    reply: ev.ReplyEnded
    arguments: dict[int, Json] = field(default_factory=dict)
    """These are the validated arguments, by call number."""
    results: dict[int, ev.CallEnded] = field(default_factory=dict)

    def shortened(self) -> "Round":
        """Return a copy whose results are cut to a few lines, and have no media."""
        results = {}
        for number, result in self.results.items():
            shown = result.shown
            if len(shown) > SHORTENED_RESULT_CHARS:  # The note's offsets are in the whole result.
                shown = cut_result(result.result, SHORTENED_RESULT_CHARS, number)
            results[number] = replace(result, shown=shown, media=[])
        return replace(self, results=results)


Entry = UserMessage | Round


def shorten_entry(entry: Entry) -> Entry:
    """Shorten a round's results. What the user wrote is never shortened."""
    if isinstance(entry, Round):
        return entry.shortened()
    return entry


def _stand_in_for(entry: Entry) -> Entry:
    if isinstance(entry, UserMessage) and entry.media:
        return UserMessage(f"{entry.text}\n[The picture could not be sent, and is left out.]")
    if isinstance(entry, UserMessage):
        size = f"{len(entry.text):,} characters"
        return UserMessage(f"[A message or attachment of {size} was too long, and is left out.]")
    text = "[This reply was too long, and is left out.]"
    tools = dict.fromkeys(call.tool for call in entry.reply.calls)
    if tools:
        text += f" [It called {', '.join(tools)}.]"
    return Round(ev.ReplyEnded(text=text))


class History:
    """The messages and rounds of a session. It is built from the session's events alone."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.results: dict[int, ev.CallEnded] = {}
        self.loaded_tools: list[str] = []
        # A turn starts with the notes and attachments that come before its message.
        self.turn_starts = [0]
        self.trims = KeptTrims()
        self.ending: ev.TurnEnded | None = None
        """This is how the latest turn ended. It is None while a turn runs."""
        self.is_in_turn = False
        self.next_call_number = 1
        self.open_calls: dict[int, ev.Call] = {}
        """The model has made these calls, which have no result yet. They are by number."""
        self._rounds_by_open_call: dict[int, Round] = {}
        self._waiting_notes = 0

    def apply(self, event: ev.Event) -> None:
        self.trims.apply(event)
        match event:
            case ev.TurnStarted():
                self._start_turn(event.text)
            case ev.TurnEnded():
                self.ending = event
                self.is_in_turn = False
            case ev.NoteAdded():
                self._add_note(event)
            case ev.ReplyEnded():
                self._add_reply(event)
            case ev.CallStarted():
                self._reserve_number(event.call)
            case ev.CallTyped():
                self._reserve_number(event.call.number)
            case ev.CallReady() if event.call in self._rounds_by_open_call:
                self._rounds_by_open_call[event.call].arguments[event.call] = event.arguments
            case ev.CallEnded():
                self._add_result(event)
            case ev.ToolsLoaded():
                self.loaded_tools += event.names

    @property
    def turn_start(self) -> int:
        """This is the position of the latest turn's first entry."""
        return self.turn_starts[-1]

    @property
    def awaits_reply(self) -> bool:
        """It is the model's turn after a message, the results of its calls, or a pause."""
        if not self.entries:
            return False
        last = self.entries[-1]
        return isinstance(last, UserMessage) or bool(last.reply.calls) or last.reply.paused

    @property
    def is_at_limit(self) -> bool:
        return self.ending is not None and self.ending.outcome == "limit"

    def find_pictures(self, start: int = 0) -> list[int]:
        """Return the positions, from `start` on, of the pictures that the user has attached."""
        entries = enumerate(self.entries[start:], start)
        return [at for at, entry in entries if isinstance(entry, UserMessage) and entry.media]

    def entries_for_model(self, trim: Trim) -> list[Entry]:
        """Return the entries that a trim leaves."""
        entries = []
        for position, entry in enumerate(self.entries[trim.first_kept :], trim.first_kept):
            if position in trim.omitted:
                entries.append(_stand_in_for(entry))
            elif trim.shortens(position):
                entries.append(shorten_entry(entry))
            else:
                entries.append(entry)
        return entries

    def _start_turn(self, text: str | None) -> None:
        start = len(self.entries) - self._waiting_notes
        self._waiting_notes = 0
        self.ending = None
        self.is_in_turn = True
        if text is None:
            return
        if start > self.turn_start:
            self.turn_starts.append(start)
        self.entries.append(UserMessage(text))

    def _add_note(self, note: ev.NoteAdded) -> None:
        if note.role == "assistant":
            self.entries.append(Round(ev.ReplyEnded(text=note.text)))
        else:
            self.entries.append(UserMessage(note.text, note.media))
        self._waiting_notes += 1

    def _reserve_number(self, call_number: int) -> None:
        self.next_call_number = max(self.next_call_number, call_number + 1)

    def _add_reply(self, reply: ev.ReplyEnded) -> None:
        for call in reply.calls:
            self._reserve_number(call.number)
        # A retry must not find half an answer in its way.
        if reply.ending == "failed":
            return
        if reply.ending == "cancelled":
            reply = replace(reply, calls=[], opaque={})
        if not reply.text.strip() and not reply.calls and not reply.paused:
            return

        new_round = Round(reply)
        self.entries.append(new_round)
        self._waiting_notes = 0  # A quoted history can have notes in the middle of a turn.
        for call in reply.calls:
            self.open_calls[call.number] = call
            self._rounds_by_open_call[call.number] = new_round

    def _add_result(self, result: ev.CallEnded) -> None:
        self.results[result.call] = result
        self._reserve_number(result.call)  # The record of the call itself may be damaged.
        self.open_calls.pop(result.call, None)
        # A call that the user typed belongs to no round, and the model never sees it.
        its_round = self._rounds_by_open_call.pop(result.call, None)
        if its_round is not None:
            its_round.results[result.call] = result
