"""The conversation as a model will read it, in no provider's format."""

from dataclasses import dataclass, field, replace
from typing import Any

from toolchat import events as ev
from toolchat.text import head_and_tail

SHORTENED_CHARS = 240


@dataclass(frozen=True)
class Message:
    text: str


@dataclass(frozen=True)
class Round:
    """One reply, with the results of its calls. They are kept and dropped together."""

    reply: ev.ReplyEnded
    arguments: dict[int, dict[str, Any]] = field(default_factory=dict)
    results: dict[int, ev.CallEnded] = field(default_factory=dict)

    def shortened(self) -> "Round":
        results = {
            number: replace(result, shown=head_and_tail(result.shown, SHORTENED_CHARS, paging_advice(number)), media=[])
            for number, result in self.results.items()
        }
        return replace(self, results=results)


Entry = Message | Round


def paging_advice(call: int) -> str:
    return f"; read them with result_read(call={call})"


class History:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.results: dict[int, ev.CallEnded] = {}
        self.loaded_tools: list[str] = []
        self.trimmed = ev.ContextTrimmed(0, 0)
        self.has_cut_results = False
        self.next_call = 1
        self._rounds: dict[int, Round] = {}

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.TurnStarted(text=str(text)) | ev.NoteAdded(text=text):
                self.entries.append(Message(text))
            case ev.ReplyEnded():
                self._add_reply(event)
            case ev.CallStarted(call=number) | ev.CallTyped(call=ev.Call(number=number)):
                self.next_call = max(self.next_call, number + 1)
            case ev.CallReady() if event.call in self._rounds:
                self._rounds[event.call].arguments[event.call] = event.arguments
            case ev.CallEnded():
                self.results[event.call] = event
                if event.call in self._rounds:
                    self._rounds.pop(event.call).results[event.call] = event
                    self.has_cut_results |= event.whole is not None
            case ev.ToolsLoaded(names=names):
                self.loaded_tools += names
            case ev.ContextTrimmed():
                self.trimmed = event
                self.has_cut_results |= bool(self.results)

    def _add_reply(self, reply: ev.ReplyEnded) -> None:
        if reply.calls:
            self.next_call = max(self.next_call, reply.calls[-1].number + 1)
        if reply.ending == "failed":  # A retry must not find half an answer in its way.
            return
        if reply.ending == "cancelled":
            reply = replace(reply, calls=[], opaque={})
        if reply.text.strip() or reply.calls:
            self.entries.append(latest := Round(reply))
            self._rounds.update({call.number: latest for call in reply.calls})

    @property
    def awaits_reply(self) -> bool:
        last = self.entries[-1] if self.entries else None
        return isinstance(last, Message) or bool(last and last.reply.calls)

    def for_model(self) -> list[Entry]:
        dropped, shortened = self.trimmed.dropped_entries, self.trimmed.shortened_entries
        old = [e.shortened() if isinstance(e, Round) else e for e in self.entries[dropped:shortened]]
        return old + self.entries[max(dropped, shortened) :]
