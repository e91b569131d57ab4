"""Events as JSON objects, and back."""

import re
from functools import cache
from typing import Any

from toolchat import events as ev

_CLASSES = [each for each in vars(ev).values() if isinstance(each, type) and issubclass(each, ev.Event)]
KINDS = {each: re.sub(r"(?<!^)(?=[A-Z])", "_", each.__name__).lower() for each in _CLASSES}
STORED = {kind: each for each, kind in KINDS.items() if each is not ev.Event and not issubclass(each, ev.Passing)}


def as_object(record: ev.Record) -> dict[str, Any]:
    return {"type": KINDS[type(record.event)], "at": record.at, **vars(record.event)}


@cache
def _validator(kind: str) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(STORED[kind]).validator


def decode(kind: str, data: str | bytes) -> ev.Event:
    """Raises KeyError for an unknown kind, and ValueError for wrong fields."""
    event: ev.Event = _validator(kind).validate_json(data)
    return event
