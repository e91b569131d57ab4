"""Reads an event back from its `kind` and its JSON."""

from functools import cache
from typing import Any

from toolchat.core import events as ev

_EVENT_TYPES = {event_type.kind: event_type for event_type in ev.STORED_EVENTS}


def decode_event(kind: str, data: str | bytes) -> ev.Event:
    """Raise KeyError if the kind is unknown, and ValueError if the fields are wrong."""
    event: ev.Event = _validator(kind).validate_json(data)
    return event


@cache
def _validator(kind: str) -> Any:
    # Listing and searching sessions decode nothing, and need not wait for this import.
    from pydantic import TypeAdapter

    return TypeAdapter(_EVENT_TYPES[kind]).validator
