"""Puts into a few words what a turn is doing."""

from toolchat.core import events as ev
from toolchat.util.formatting import pluralize
from toolchat.util.text import one_line

MAX_NAME_CHARS = 40
GETTING_READY = "Getting ready"

_FIXED_WORDS: dict[type[ev.Event], str] = {
    ev.TurnStarted: GETTING_READY,
    ev.CallTyped: GETTING_READY,
    ev.RequestSent: "Waiting for the model",
    ev.ReasoningDelta: "Reasoning",
    ev.TextDelta: "Answering",
}


class Activity:
    def __init__(self) -> None:
        self._tools: dict[int, str] = {}
        self._running: list[int] = []

    def follow(self, event: ev.Event) -> str | None:
        """Return the activity that an event begins, if it begins one."""
        match event:
            case ev.CallStarted():
                return f"Receiving {_shorten(event.name) or 'a call'}"
            case ev.CallReady():
                self._tools[event.call] = _shorten(event.tool)
                return self._describe_running() or f"Preparing {self._tools[event.call]}"
            case ev.CallRunning():
                self._running.append(event.call)
                return self._describe_running()
            case ev.CallEnded():
                self._tools.pop(event.call, None)
                self._running = [call for call in self._running if call != event.call]
                return self._describe_running()
            case _:
                return _FIXED_WORDS.get(type(event))

    def _describe_running(self) -> str | None:
        if not self._running:
            return None
        if len(self._running) > 1:
            return f"Running {pluralize(len(self._running), 'call')}"
        return f"Running {self._tools.get(self._running[0], 'a call')}"


def _shorten(name: str) -> str:
    return one_line(name, MAX_NAME_CHARS)
