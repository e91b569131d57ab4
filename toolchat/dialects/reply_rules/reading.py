"""Decodes a recorded reply again, and notes where in its bytes each thing happened."""

from dataclasses import dataclass, field

from toolchat.core import events as ev
from toolchat.dialects.decoding.decoder import Decoder
from toolchat.dialects.decoding.endings import FinishReason
from toolchat.dialects.lenient import get_object, list_objects
from toolchat.dialects.reply_rules.wire import WireEvent, split_events

_REASON_KEYS = ("native_finish_reason", "finish_reason", "stop_reason", "reason")


@dataclass
class CallTrack:
    opened_by: WireEvent
    pieces: list[tuple[WireEvent, str]] = field(default_factory=list)
    """These are the fragments of its arguments that the decoder took."""


@dataclass(frozen=True)
class Stop:
    """A server's statement of why the reply ended."""

    reason: FinishReason
    line: int


class Reading:
    """What toolchat's decoder makes of a reply. Give it a decoder that has read nothing."""

    def __init__(self, decoder: Decoder, received: str) -> None:
        self.events: list[WireEvent] = []
        """These go as far as the decoder read, so the last is the one that it failed on."""
        self._tracks: dict[int, CallTrack] = {}
        self._words: dict[type[ev.Event], list[tuple[int, int]]] = {}

        decoder.read_literally()
        for event in split_events(received):
            self.events.append(event)
            self._note(event, decoder.feed(_write(event)))
            if decoder.finished:
                break
        held_back = decoder.close()
        if self.events:
            self._note(self.events[-1], held_back)
        self.has_ended = decoder.finished
        """The server has marked the end of the reply, or the decoder has failed on an event."""
        self.reply = decoder.reply()
        self.server_error = decoder.server_error

    @property
    def is_stream(self) -> bool:
        return bool(self.events) and not self.events[0].is_body

    @property
    def last_line(self) -> int:
        return self.events[-1].line if self.events else 0

    def get_track(self, call: ev.Call) -> CallTrack:
        return self._tracks[call.number]

    def find_call_line(self, call: ev.Call) -> int:
        return self.get_track(call).opened_by.find_line(f'"{call.id}"')

    def find_words_line(self, kind: type[ev.Event], offset: int) -> int:
        """Find the line that brought a character of the text, or of the reasoning."""
        for line, length in self._words.get(kind, ()):
            offset -= length
            if offset < 0:
                return line
        return self.last_line

    def find_stop(self) -> Stop | None:
        """Find the reason that explains the reply's ending, or else the last that was given."""
        stops = [stop for event in self.events for stop in _list_stops(event)]
        endings = ("cut", "refused", "failed")
        grave = [stop for stop in stops if stop.reason.judge()[0] in endings]
        if grave:
            return grave[0]
        return stops[-1] if stops else None

    def find_stop_line(self) -> int:
        stop = self.find_stop()
        return stop.line if stop else self.last_line

    def _note(self, event: WireEvent, deltas: list[ev.Event]) -> None:
        for delta in deltas:
            match delta:
                case ev.CallStarted():
                    self._tracks.setdefault(delta.call, CallTrack(event))
                case ev.ArgumentsDelta():
                    self._tracks[delta.call].pieces.append((event, delta.text))
                case ev.TextDelta() | ev.ReasoningDelta():
                    self._words.setdefault(type(delta), []).append((event.line, len(delta.text)))


def _write(event: WireEvent) -> str:
    if event.is_body:
        return event.text
    return "data: " + event.text.replace("\n", "\ndata: ") + "\n\n"


def _list_stops(event: WireEvent) -> list[Stop]:
    data = event.data
    response = get_object(data, "response") or data
    holders = [
        data,
        get_object(data, "delta"),
        get_object(response, "incomplete_details"),
        *list_objects(data.get("choices"))[:1],
    ]
    stops = []
    for holder in holders:
        for key in _REASON_KEYS:
            # vLLM has the number of the stop token under one of these keys.
            reason = FinishReason.read(holder[key]) if isinstance(holder.get(key), str) else None
            if reason is not None:
                stops.append(Stop(reason, event.find_line(f'"{key}"')))
    return stops
