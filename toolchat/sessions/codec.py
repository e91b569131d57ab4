"""Writes an event as JSON, and reads it back from that and its `kind`."""

import json
import zlib
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, cast

from toolchat.core import events as ev
from toolchat.sdk.exact_json import read_json
from toolchat.sessions.saved_setup import SetupSaved
from toolchat.util.text import one_line, to_json

_EVENT_TYPES = {event_type.kind: event_type for event_type in ev.STORED_EVENTS}
_EVENT_TYPES[SetupSaved.kind] = SetupSaved

# These hold a call's arguments, whose numbers pydantic would round.
_ARGUMENT_FIELDS = {"call_ready": "arguments", "call_decided": "edited", "reply_ended": "opaque"}

# An item of these lists stands by itself, so a bad one can go without the others.
_LISTS_OF_PARTS = ("media", "calls")
_MAX_KIND_CHARS = 40

# Encoding holds the interpreter's lock, and this much takes a few milliseconds.
_MAX_CHARS_AT_ONCE = 400_000


@dataclass(frozen=True)
class DamageNotice(ev.Notice):
    """Marks the place of a stored record that could not be read, wholly or in part."""


def encode_event(event: ev.Event) -> str:
    if isinstance(event, SetupSaved):
        return to_json({"setup": event.setup.to_dict()})
    if isinstance(event, ev.StreamReceived):
        return _encode_stream(event)
    return to_json(event)


def _encode_stream(stream: ev.StreamReceived) -> str:
    """Write what `to_json` would, but in steps between which another thread can run."""
    if sum(len(lines) for _, lines in stream.chunks) <= _MAX_CHARS_AT_ONCE:
        return to_json(stream)
    parts = ['{"chunks": [']
    for position, (seconds, lines) in enumerate(stream.chunks):
        parts.append(f'{", " if position else ""}[{to_json(seconds)}, "')
        start = 0
        while start < len(lines):
            end = lines.find("\n", start + _MAX_CHARS_AT_ONCE) + 1 or len(lines)
            parts.append(to_json(lines[start:end])[1:-1])
            start = end
        parts.append('"]')
    return "".join([*parts, "]}"])


def decode_event(kind: str, data: str | bytes) -> ev.Event:
    """Raise KeyError if the kind is unknown, and ValueError if the fields are wrong."""
    event = _validator(kind).validate_json(data)
    name = _ARGUMENT_FIELDS.get(kind)
    if name is not None and getattr(event, name):
        text = data.decode() if isinstance(data, bytes) else data
        event = replace(event, **{name: read_json(text)[name]})
    return cast(ev.Event, event)


def decode_stored(kind: str, data: str | bytes) -> list[ev.Event]:
    """Return the event in a row of the store. Of a bad one, return a notice and what is left."""
    try:
        if isinstance(data, bytes):
            data = zlib.decompress(data)
        return [decode_event(kind, data)]
    except (KeyError, ValueError, zlib.error):
        return _salvage(kind, data)


def _salvage(kind: str, data: str | bytes) -> list[ev.Event]:
    name = one_line(kind, _MAX_KIND_CHARS)
    try:
        fields = json.loads(data)
        lost_fields = _remove_bad_fields(kind, fields)
        event = decode_event(kind, to_json(fields))
    except (LookupError, TypeError, ValueError, RecursionError):
        text = f"A {name!r} record could not be read: it is damaged, or from a newer toolchat."
        return [DamageNotice(text, "warning")]

    part = ", ".join(lost_fields) or "its text"
    text = f"Part of a {name!r} record could not be read ({part}). The rest is kept."
    return [DamageNotice(text, "warning"), event]


def _remove_bad_fields(kind: str, fields: dict[str, Any]) -> list[str]:
    from pydantic import ValidationError

    try:
        decode_event(kind, to_json(fields))
    except ValidationError as error:
        places = [problem["loc"] for problem in error.errors()]
    else:
        return []

    names = list(dict.fromkeys(str(place[0]) for place in places))
    for name in names:
        if name in _LISTS_OF_PARTS and isinstance(fields[name], list):
            bad = {place[1] for place in places if place[0] == name}
            fields[name] = [item for index, item in enumerate(fields[name]) if index not in bad]
        else:
            del fields[name]
    return names


@cache
def _validator(kind: str) -> Any:
    # Listing and searching sessions decode nothing, and need not wait for this import.
    from pydantic import TypeAdapter

    return TypeAdapter(_EVENT_TYPES[kind]).validator
