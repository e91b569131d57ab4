"""The conversation as a model will read it, in no provider's format."""

from dataclasses import dataclass, field, replace

from toolchat.core import events as ev
from toolchat.core.tools import Json
from toolchat.util.text import head_and_tail

SHORTENED_RESULT_CHARS = 240


@dataclass(frozen=True)
class UserMessage:
    text: str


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
            shown = head_and_tail(result.shown, SHORTENED_RESULT_CHARS, paging_advice(number))
            results[number] = replace(result, shown=shown, media=[])
        return replace(self, results=results)


Entry = UserMessage | Round


def shorten_entry(entry: Entry) -> Entry:
    """Shorten a round's results. What the user wrote is never shortened."""
    if isinstance(entry, Round):
        return entry.shortened()
    return entry


def paging_advice(call_number: int) -> str:
    """Tell the model how to read what was cut from a result."""
    return f"; read them with result_read(call={call_number})"


class History:
    """The messages and rounds of a session. It is built from the session's events alone."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.results: dict[int, ev.CallEnded] = {}
        self.loaded_tools: list[str] = []
        self.trimmed = ev.ContextTrimmed(dropped_entries=0, shortened_entries=0)
        self.has_cut_results = False
        self.next_call_number = 1
        self._rounds_by_open_call: dict[int, Round] = {}

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.TurnStarted(text=str(text)) | ev.NoteAdded(text=text):
                self.entries.append(UserMessage(text))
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
            case ev.ContextTrimmed():
                self.trimmed = event
                if self.results:
                    self.has_cut_results = True

    @property
    def awaits_reply(self) -> bool:
        """It is the model's turn after a message, and after the results of its calls."""
        if not self.entries:
            return False
        last = self.entries[-1]
        return isinstance(last, UserMessage) or bool(last.reply.calls)

    def entries_for_model(self) -> list[Entry]:
        """Return the entries that are left after trimming."""
        first_kept = self.trimmed.dropped_entries
        first_whole = max(first_kept, self.trimmed.shortened_entries)
        shortened = [shorten_entry(entry) for entry in self.entries[first_kept:first_whole]]
        return shortened + self.entries[first_whole:]

    def _reserve_number(self, call_number: int) -> None:
        self.next_call_number = max(self.next_call_number, call_number + 1)

    def _add_reply(self, reply: ev.ReplyEnded) -> None:
        if reply.calls:
            self._reserve_number(reply.calls[-1].number)
        # A retry must not find half an answer in its way.
        if reply.ending == "failed":
            return
        if reply.ending == "cancelled":
            reply = replace(reply, calls=[], opaque={})
        if not reply.text.strip() and not reply.calls:
            return

        new_round = Round(reply)
        self.entries.append(new_round)
        for call in reply.calls:
            self._rounds_by_open_call[call.number] = new_round

    def _add_result(self, result: ev.CallEnded) -> None:
        self.results[result.call] = result
        # A call that the user typed belongs to no round, and the model never sees it.
        its_round = self._rounds_by_open_call.pop(result.call, None)
        if its_round is None:
            return
        its_round.results[result.call] = result
        if result.whole is not None:
            self.has_cut_results = True
