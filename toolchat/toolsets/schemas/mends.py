"""Keeps account of what was changed in one schema, and where."""

from collections.abc import Callable
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import (
    NAMED_SCHEMAS_KEYWORDS,
    SCHEMA_KEYWORDS,
    SCHEMA_LIST_KEYWORDS,
)
from toolchat.util.text import one_line

MAX_MENDS = 12
MAX_PLACES = 3
_MAX_PLACE_CHARS = 80


class Mends:
    def __init__(self) -> None:
        self._places_by_action: dict[str, dict[str, None]] = {}
        self.unfollowed: list[str] = []
        """Each says why a reference could not be followed."""

    def add(self, place: str, action: str) -> None:
        """`place` names a parameter, such as `rows[].id`. It is empty for the whole schema."""
        self._places_by_action.setdefault(action, {})[place] = None

    def describe(self) -> list[str]:
        """Write a line for each kind of change."""
        lines = []
        for action, places in self._places_by_action.items():
            if list(places) == [""]:
                lines.append(action)
            else:
                lines.append(f"{_name_places(list(places))}: {action}")
        if len(lines) > MAX_MENDS:
            lines[MAX_MENDS:] = [f"and {len(lines) - MAX_MENDS:,} more"]
        return lines


def _name_places(places: list[str]) -> str:
    names = [one_line(place, _MAX_PLACE_CHARS) or "the root" for place in places[:MAX_PLACES]]
    if len(places) > MAX_PLACES:
        return f"{', '.join(names)} and {len(places) - MAX_PLACES:,} more"
    return ", ".join(names)


def map_places(schema: Json, place: str, change: Callable[[Any, str, str], Any]) -> Json:
    """Copy a schema with `change(child, its keyword, its place)` for each direct subschema."""
    changed = dict(schema)
    for keyword, value in schema.items():
        child_place = f"{place}[]" if keyword in ("items", "prefixItems") else place
        if keyword in SCHEMA_KEYWORDS:
            changed[keyword] = change(value, keyword, child_place)
        elif keyword in SCHEMA_LIST_KEYWORDS:
            changed[keyword] = [change(child, keyword, child_place) for child in value]
        elif keyword in NAMED_SCHEMAS_KEYWORDS:
            prefix = f"{place}." if place else ""
            changed[keyword] = {
                name: change(child, keyword, prefix + name) for name, child in value.items()
            }
    return changed
