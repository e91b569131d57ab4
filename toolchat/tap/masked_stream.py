"""Keeps a key out of the deltas and raw lines of a reply, even if it comes in fragments."""

from collections.abc import Callable
from dataclasses import replace

from toolchat.core import events as ev
from toolchat.core.broadcast import Subscriber
from toolchat.util.masking import MASK, Masker

# This is a comment in a stream of server-sent events, so the rest can still be replayed.
_LEFT_OUT = f"\n: toolchat has left out lines that spelled a {MASK}\n\n"

_Delta = ev.TextDelta | ev.ReasoningDelta | ev.ArgumentsDelta


class MaskedStream:
    """Holds back what may be the start of a key, with the lines that brought it."""

    def __init__(
        self,
        masker: Masker,
        record: Callable[[float, str], None],
        emit: Subscriber,
    ) -> None:
        self._masker = masker
        self._record = record
        self._emit = emit
        self._held: _Delta | None = None
        self._held_lines: list[tuple[float, str]] = []

    def add(self, seconds: float, lines: str, events: list[ev.Event]) -> None:
        """Take lines that are masked already, and the events that were decoded from them."""
        if lines:
            self._held_lines.append((seconds, lines))
        for event in events:
            if isinstance(event, ev.DELTAS):
                self._add_delta(event)
            else:
                self._release_delta()
                self._emit(event)
        if self._held is None:
            self._release_lines()

    def close(self) -> None:
        self._release_delta()
        self._release_lines()

    def _add_delta(self, delta: _Delta) -> None:
        if self._held is not None and replace(self._held, text=delta.text) == delta:
            delta = replace(delta, text=self._held.text + delta.text)
            self._held = None
        self._release_delta()

        masked = self._masker.mask(delta.text)
        if masked != delta.text and self._held_lines:
            self._held_lines = [(self._held_lines[-1][0], _LEFT_OUT)]
        cut = self._masker.find_safe_cut(masked)
        if cut < len(masked):
            self._held = replace(delta, text=masked[cut:])
        shown = masked[:cut]
        if shown == delta.text:
            self._emit(delta)
        elif shown:
            self._emit(replace(delta, text=shown))

    def _release_delta(self) -> None:
        if self._held is not None:
            self._emit(self._held)
            self._held = None

    def _release_lines(self) -> None:
        for seconds, lines in self._held_lines:
            self._record(seconds, lines)
        self._held_lines = []


def mask_reply(reply: ev.ReplyEnded, masker: Masker) -> ev.ReplyEnded:
    """Mask what a front end shows. The store masks all the rest."""
    return replace(
        reply,
        text=masker.mask(reply.text),
        reasoning=masker.mask(reply.reasoning),
        calls=[replace(call, arguments=masker.mask(call.arguments)) for call in reply.calls],
    )
