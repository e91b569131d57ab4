"""Server-sent events."""

import json
import re
from collections.abc import Iterator
from typing import Any

from toolchat.text import one_line
from toolchat.wire.limits import LINE_BYTES, NESTING, STREAM_BYTES, StreamError

DONE = object()
_ONE_EVENT = re.compile(r"(?:event:[^\r\n]*\n)?data: (\{[^\r\n]*)\n\n")


class LineBuffer:
    """Hands on whole lines only, so that neither a character nor a key is ever split."""

    def __init__(self) -> None:
        self._held = bytearray()
        self._total = 0

    def feed(self, data: bytes) -> str:
        self._total += len(data)
        if self._total > STREAM_BYTES or len(self._held) > LINE_BYTES:
            raise StreamError(
                f"The reply is past the limit of {STREAM_BYTES // 10**6} MB, or {LINE_BYTES // 10**6} MB a line."
            )
        end = data.rfind(b"\n") + 1
        if end == len(data) and not self._held:
            return data.decode(errors="replace")
        if not end:
            self._held += data
            return ""
        whole, self._held = self._held + data[:end], bytearray(data[end:])
        return whole.decode(errors="replace")

    def rest(self) -> str:
        whole, self._held = self._held, bytearray()
        return whole.decode(errors="replace")


class EventParser:
    """Yields each event's JSON, or DONE. A body that is no stream counts as one event."""

    def __init__(self) -> None:
        self._data: list[str] = []
        self._plain: list[str] | None = []

    def feed(self, text: str) -> Iterator[Any]:
        if not self._data and (simple := _ONE_EVENT.fullmatch(text)):  # Nearly every chunk of a real stream.
            self._plain = None
            yield _parse(simple[1])
            return
        # Not splitlines(), which also breaks at U+2028 inside JSON.
        lines = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        for line in lines.removesuffix("\n").split("\n") if lines else ():
            if line.startswith("data:"):
                self._plain = None
                self._data.append(line[5:])
            elif not line:
                yield from self._dispatch()
            elif self._plain is not None and not line.startswith((":", "event:", "id:", "retry:")):
                self._plain.append(line)

    def close(self) -> Iterator[Any]:
        yield from self._dispatch()
        if self._plain:
            yield _parse("\n".join(self._plain), "an API reply. Check the base URL, which usually ends in /v1")

    def _dispatch(self) -> Iterator[Any]:
        lines, self._data = [line for line in self._data if line.strip()], []
        if not lines:
            return
        try:
            yield _parse("\n".join(lines))
        except StreamError:
            if len(lines) == 1:
                raise
            yield from map(_parse, lines)  # The blank line between events was left out.


def _parse(data: str, expected: str = "whole JSON") -> Any:
    try:
        return json.loads(data)
    except RecursionError:
        raise StreamError(f"The reply is nested past the limit of {NESTING} levels.") from None
    except ValueError:
        if data.strip() == "[DONE]":
            return DONE
        raise StreamError(f"The server sent {one_line(data, 80)!r}, which is not {expected}.") from None
