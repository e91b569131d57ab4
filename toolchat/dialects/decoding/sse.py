"""Splits a response into lines, and the lines into server-sent events."""

import re
from collections.abc import Iterator
from typing import Any

from toolchat.dialects.errors import StreamError
from toolchat.dialects.limits import MAX_LINE_BYTES, MAX_STREAM_BYTES, REPLY_TOO_DEEP
from toolchat.sdk.exact_json import read_json
from toolchat.util.text import one_line

DONE = object()
"""This stands for the event `[DONE]`, which is not JSON."""

_USUAL_EVENT = re.compile(r"(?:event:.*+\n)?data: (\{.*+)\n\n")
_IGNORED_FIELDS = (":", "event:", "id:", "retry:")


class LineBuffer:
    """Hands on whole lines only, so that neither a character nor a key is ever split."""

    def __init__(self) -> None:
        self._held = bytearray()
        self._total_bytes = 0

    def feed(self, data: bytes) -> str:
        """Return the lines that `data` completes. Raise StreamError if a limit is passed."""
        self._total_bytes += len(data)
        if self._total_bytes > MAX_STREAM_BYTES or len(self._held) > MAX_LINE_BYTES:
            raise StreamError(
                f"The reply is past the limit of {MAX_STREAM_BYTES // 10**6} MB, "
                f"or {MAX_LINE_BYTES // 10**6} MB a line."
            )

        end_of_lines = data.rfind(b"\n") + 1
        if end_of_lines == len(data) and not self._held:
            return data.decode(errors="replace")
        if end_of_lines == 0:
            self._held += data
            return ""
        lines = self._held + data[:end_of_lines]
        self._held = bytearray(data[end_of_lines:])
        return lines.decode(errors="replace")

    def flush(self) -> str:
        """Return the last line, if the response ended without a line break."""
        rest = self._held
        self._held = bytearray()
        return rest.decode(errors="replace")


class EventParser:
    """Yields each event's JSON, or DONE. A body that is not a stream counts as one event."""

    def __init__(self) -> None:
        self._data_lines: list[str] = []
        self._is_stream = False
        self._body_lines: list[str] = []

    def feed(self, text: str) -> Iterator[Any]:
        text = _unify_line_ends(text)
        position = 0
        while position < len(text):
            # Nearly every event of a real stream has one form, which is quicker to read whole.
            usual = None if self._data_lines else _USUAL_EVENT.match(text, position)
            if usual:
                self._is_stream = True
                position = usual.end()
                yield _parse(usual[1])
            else:
                line_end = text.index("\n", position)
                yield from self._read_line(text[position:line_end])
                position = line_end + 1

    def close(self) -> Iterator[Any]:
        yield from self._end_event()
        if self._body_lines and not self._is_stream:
            body = "\n".join(self._body_lines)
            if body.lstrip().startswith("{"):
                yield _parse(body)
            else:
                yield _parse(body, "an API reply. Check the base URL, which usually ends in /v1")

    def _read_line(self, line: str) -> Iterator[Any]:
        if line.startswith("data:"):
            self._is_stream = True
            self._data_lines.append(line[len("data:") :])
        elif not line:
            yield from self._end_event()
        elif not self._is_stream and not line.startswith(_IGNORED_FIELDS):
            self._body_lines.append(line)

    def _end_event(self) -> Iterator[Any]:
        lines = [line for line in self._data_lines if line.strip()]
        self._data_lines = []
        if not lines:
            return
        try:
            yield _parse("\n".join(lines))
        except StreamError:
            if len(lines) == 1:
                raise
            # Some servers leave out the blank line between events.
            for line in lines:
                yield _parse(line)


def _unify_line_ends(text: str) -> str:
    """End every line with LF. U+2028 ends none, since JSON strings may hold it."""
    text = text.removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text and not text.endswith("\n"):
        text += "\n"
    return text


def _parse(data: str, expected: str = "whole JSON") -> Any:
    try:
        return read_json(data)
    except RecursionError:
        raise StreamError(REPLY_TOO_DEEP) from None
    except ValueError:
        if data.strip() == "[DONE]":
            return DONE
        sent = one_line(data, 80)
        raise StreamError(f"The server sent {sent!r}, which is not {expected}.") from None
