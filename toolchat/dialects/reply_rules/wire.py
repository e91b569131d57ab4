"""Splits the bytes of a reply into events as `sse` does, and keeps the line of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.deliveries.frames import BOM
from toolchat.sdk.exact_json import read_json

_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_OTHER_FIELDS = (":", "event:", "id:", "retry:")
_UNREADABLE = object()


@dataclass
class WireEvent:
    """One event of a stream, or the whole of a reply that is not streamed."""

    line: int
    text: str
    name: str = ""
    is_body: bool = False
    is_closed: bool = True
    """A blank line follows it, as the format demands."""

    @cached_property
    def _value(self) -> Any:
        try:
            return read_json(self.text)
        except (ValueError, RecursionError):
            return _UNREADABLE

    @property
    def is_readable(self) -> bool:
        return self._value is not _UNREADABLE or self.is_done

    @property
    def is_done(self) -> bool:
        return self.text.strip() == "[DONE]"

    @property
    def data(self) -> Json:
        """This is its JSON object. It is empty if the event holds none."""
        match self._value:
            case dict(data) | [dict(data), *_]:
                return data
        return {}

    def find_line(self, words: str) -> int:
        """Find the line that has these words, in an event that is spread over several."""
        return self.line + self.text.count("\n", 0, max(0, self.text.find(words)))


def split_events(received: str) -> list[WireEvent]:
    lines = _LINE_BREAK.split(received.removeprefix(BOM))
    if any(line.startswith("data:") for line in lines):
        return list(_split_stream(lines))
    for position, line in enumerate(lines):
        if line.strip() and not line.startswith(_OTHER_FIELDS):
            rest = ["" if each.startswith(_OTHER_FIELDS) else each for each in lines[position:]]
            return [WireEvent(position + 1, "\n".join(rest).rstrip("\n"), is_body=True)]
    return []


def _split_stream(lines: list[str]) -> Iterator[WireEvent]:
    name = ""
    pieces: list[WireEvent] = []
    # What follows the last line break is no blank line.
    for number, line in enumerate(lines if lines[-1] else lines[:-1], 1):
        field, _, value = line.partition(":")
        if not line:
            yield from _join(pieces, is_closed=True)
            name = ""
            pieces = []
        elif field == "event":
            name = value.strip()
        elif field == "data" and value.strip():
            pieces.append(WireEvent(number, value, name, is_closed=False))
    yield from _join(pieces, is_closed=False)


def _join(pieces: list[WireEvent], *, is_closed: bool) -> list[WireEvent]:
    """Lines of data are one event, unless the server has left out the blank lines between them."""
    if not pieces:
        return []
    if len(pieces) > 1:
        joined = WireEvent(pieces[0].line, "\n".join(each.text for each in pieces), pieces[-1].name)
        if joined.is_readable:
            pieces = [joined]
    pieces[-1].is_closed = is_closed
    return pieces
