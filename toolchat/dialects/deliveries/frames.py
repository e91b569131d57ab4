"""Splits a whole reply into its events as other programs do. Unlike `sse`, it forgives nothing."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from toolchat.core.errors import ToolchatError
from toolchat.core.tools import Json
from toolchat.dialects.decoding.sse import DONE
from toolchat.sdk.exact_json import read_float, write_json
from toolchat.util.text import one_line

BOM = "\ufeff"

# These are the offsets of a start and an end in the text of a reply.
Span = tuple[int, int]

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_QUIET_FIELDS = ("", "id", "retry")


class UnclearReplyError(ToolchatError):
    """It is not certain which calls a program would find in a reply. The words say why."""


@dataclass(eq=False)
class Frame:
    """One event of a stream, or the whole of a reply that is not streamed."""

    data: Any
    """This is its JSON, or DONE."""
    data_span: Span
    span: Span
    """This takes in its other lines too, and the blank line after it."""
    name: str = ""
    is_edited: bool = False
    is_dropped: bool = False


def is_stream(text: str) -> bool:
    """Tell by the text, as SDKs ignore the content type. No text is both JSON and a stream."""
    return not text.removeprefix(BOM).lstrip().startswith(("{", "["))


def split_frames(text: str) -> list[Frame]:
    """Return every event, even those after the end, or raise UnclearReplyError."""
    start = len(BOM) if text.startswith(BOM) else 0
    if not is_stream(text):
        span = (start, len(text))
        return [Frame(_parse(text[start:]), span, span)]
    frames = list(_split_stream(text, start))
    if text.strip() and not frames:
        raise UnclearReplyError("it is neither JSON nor a stream of events")
    return frames


def join_frames(text: str, frames: Iterable[Frame]) -> str:
    """Write the edited frames back into the text that they came from."""
    pieces = []
    position = 0
    for frame in frames:
        if frame.is_dropped:
            start, end = frame.span
            pieces.append(text[position:start])
            position = end
        elif frame.is_edited:
            start, end = frame.data_span
            pieces += [text[position:start], write_json(frame.data, separators=(",", ":"))]
            position = end
    return "".join([*pieces, text[position:]])


def _split_stream(text: str, start: int) -> Iterator[Frame]:
    name = ""
    spans: list[Span] = []
    # The last match is empty, which ends an event that has no blank line after it.
    for match in _LINE.finditer(text, start):
        line = match[1]
        field, _, value = line.partition(":")
        value = value.removeprefix(" ")
        if not line:
            yield from _read_event(text, name, spans, (start, match.end()))
            start = match.end()
            name = ""
            spans = []
        elif field == "data":
            spans.append((match.end(1) - len(value), match.end(1)))
        elif field == "event":
            name = value
        elif field not in _QUIET_FIELDS and "{" in line:
            # One reader skips such a line, and another trims it and reads it.
            raise UnclearReplyError("it has JSON on a line that is not an event's data")


def _read_event(text: str, name: str, spans: list[Span], whole: Span) -> Iterator[Frame]:
    data = "\n".join(text[start:end] for start, end in spans)
    if data.strip().startswith("[DONE]") and "{" not in data:
        yield Frame(DONE, spans[0], whole)
    elif "{" in data:  # The rest are words that keep a connection alive.
        yield Frame(_parse(data), (spans[0][0], spans[-1][1]), whole, name)


def _build_object(pairs: list[tuple[str, Any]]) -> Json:
    """Of a key that is given twice, some parsers keep the first value and some the last."""
    built: Json = {}
    for key, value in pairs:
        if key in built and write_json(built[key]) != write_json(value):
            raise UnclearReplyError(f"it gives the key {one_line(key, 60)!r} two values")
        built[key] = value
    return built


_DECODER = json.JSONDecoder(object_pairs_hook=_build_object, parse_float=read_float)


def _parse(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        raise UnclearReplyError("a part of it is not whole JSON") from None
