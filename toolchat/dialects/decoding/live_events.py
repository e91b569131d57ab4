"""The events that show a reply as it arrives."""

from typing import Literal

from toolchat.core import events as ev

# A delta adds to the text, to the reasoning, or to the arguments of the call with this number.
Channel = Literal["text", "reasoning"] | int


class LiveEvents:
    """Keeps events in their order until they are taken."""

    def __init__(self) -> None:
        self.joins_deltas = False
        """Neighbouring deltas of a channel become one event, so a burst is drawn in few steps."""
        self._events: list[ev.Event] = []
        self._channel: Channel = "text"
        self._deltas: list[str] = []

    def add(self, event: ev.Event) -> None:
        self._end_delta()
        self._events.append(event)

    def add_delta(self, channel: Channel, text: str) -> None:
        if channel != self._channel or not self.joins_deltas:
            self._end_delta()
            self._channel = channel
        self._deltas.append(text)

    def take(self) -> list[ev.Event]:
        """Return the events that have been added since the last time."""
        self._end_delta()
        events = self._events
        self._events = []
        return events

    def _end_delta(self) -> None:
        if not self._deltas:
            return
        text = "".join(self._deltas)
        self._deltas = []
        match self._channel:
            case "text":
                self._events.append(ev.TextDelta(text))
            case "reasoning":
                self._events.append(ev.ReasoningDelta(text))
            case call:
                self._events.append(ev.ArgumentsDelta(call, text))
