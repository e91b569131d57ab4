"""The conversation as a model will read it, in no provider's format."""

from dataclasses import replace

from toolchat.core import events as ev
from toolchat.core.entries import Entry, Round, UserMessage
from toolchat.core.trims import KeptTrims, Trim

__all__ = ["Entry", "History", "Round", "UserMessage"]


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
        self.has_media = False
        self.next_call_number = 1
        self.open_calls: dict[int, ev.Call] = {}
        """The model has made these calls, which have no result yet. They are by number."""
        self._round_positions: dict[int, int] = {}
        """Each open call has the position of its round among the entries."""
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
            case ev.CallReady() if event.call in self._round_positions:
                self._add_arguments(event)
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
        start = trim.first_kept
        end = max(start, trim.first_whole)
        entries = [entry.shortened for entry in self.entries[start:end]] + self.entries[end:]
        for position in trim.cut | trim.omitted:
            if start <= position < len(self.entries):
                entry = self.entries[position]
                is_omitted = position in trim.omitted
                entries[position - start] = _stand_in_for(entry) if is_omitted else entry.shortened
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
            self.has_media |= bool(note.media)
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

        self.entries.append(Round(reply))
        self._waiting_notes = 0  # A quoted history can have notes in the middle of a turn.
        for call in reply.calls:
            self.open_calls[call.number] = call
            self._round_positions[call.number] = len(self.entries) - 1

    def _add_arguments(self, ready: ev.CallReady) -> None:
        position = self._round_positions[ready.call]
        entry = self.entries[position]
        assert isinstance(entry, Round)
        arguments = entry.arguments | {ready.call: ready.arguments}
        self.entries[position] = replace(entry, arguments=arguments)

    def _add_result(self, result: ev.CallEnded) -> None:
        self.results[result.call] = result
        self.has_media |= bool(result.media)
        self._reserve_number(result.call)  # The record of the call itself may be damaged.
        self.open_calls.pop(result.call, None)
        # A call that the user typed belongs to no round, and the model never sees it.
        position = self._round_positions.pop(result.call, None)
        if position is None:
            return
        entry = self.entries[position]
        assert isinstance(entry, Round)
        self.entries[position] = replace(entry, results=entry.results | {result.call: result})
