"""The fields that the user adds to every request, with `--set` or `/set`."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from toolchat.core.errors import ConfigError
from toolchat.core.tools import Json

MAX_DEPTH = 32

_NAME = re.compile(r"[\w$@:/-]+(\.[\w$@:/-]+)*")

_HISTORY = "It holds the conversation."
_TOOLS = "Add tools with --tools or --mcp."
_PROMPT = "Use --system, or /system in the chat."
_CHOICE = "Use --tool-choice, or /choice in the chat."
# toolchat's record of a session, and its reading of a reply, rely on its own values for these.
_REMEDIES_BY_OWN_FIELD = {
    "messages": _HISTORY,
    "input": _HISTORY,
    "tools": _TOOLS,
    "functions": _TOOLS,
    "system": _PROMPT,
    "instructions": _PROMPT,
    "tool_choice": _CHOICE,
    "function_call": _CHOICE,
    "model": "Use --model, or /model in the chat.",
    "stream": "Use --no-stream for whole replies.",
}


class _DottedPath(str):
    """Marks a set field's name among those of `extra_body`, in which a dot is only a dot."""


@dataclass(frozen=True)
class SetField:
    name: str
    """With dots, as in `reasoning.effort`, this names a field inside an object."""
    text: str
    """This is the value as it was typed."""

    @classmethod
    def parse(cls, assignment: str) -> "SetField":
        """Read `FIELD=VALUE`, or raise ConfigError."""
        name, equals, text = assignment.partition("=")
        name = name.strip()
        if not equals or not _NAME.fullmatch(name):
            # The text is not shortened, since the start of a key could not be masked.
            raise ConfigError(f"{name!r} is not FIELD=VALUE. Write it like temperature=0.2.")
        field = cls(name, text)
        _check(field)
        return field

    @property
    def value(self) -> Any:
        """This is the text read as JSON, or else the text itself."""
        try:
            return json.loads(self.text, parse_float=_read_finite, parse_constant=_read_finite)
        except ValueError:
            return self.text

    def is_within(self, name: str) -> bool:
        """Say whether this is the field of that name, or one inside it."""
        return self.name == name or self.name.startswith(f"{name}.")

    def __str__(self) -> str:
        return f"{self.name}={self.text}"


def is_settable(name: str) -> bool:
    return name not in _REMEDIES_BY_OWN_FIELD


def drop_replaced(fields: Iterable[SetField]) -> tuple[SetField, ...]:
    """Leave out each field that a later one replaces."""
    kept: list[SetField] = []
    for field in fields:
        kept = [earlier for earlier in kept if not earlier.is_within(field.name)]
        kept.append(field)
    return tuple(kept)


def add_to_extra_body(extra_body: Json, fields: Iterable[SetField]) -> Json:
    """Put the fields last, where they win."""
    added: Json = {_DottedPath(field.name): field.value for field in drop_replaced(fields)}
    kept = {name: value for name, value in extra_body.items() if name not in added}
    return kept | added


def apply_extra_body(body: Json, extra_body: Mapping[str, Any]) -> Json:
    """Return the body with each field set. A set field with dots keeps the rest of its object."""
    for name, value in extra_body.items():
        if isinstance(name, _DottedPath):
            body = _set_inside(body, name.split("."), value)
        else:
            body = body | {name: value}
    return body


def _set_inside(outer: object, path: list[str], value: Any) -> Json:
    fields: Json = outer if isinstance(outer, dict) else {}
    key, *rest = path
    if rest:
        value = _set_inside(fields.get(key), rest, value)
    return fields | {key: value}


def _read_finite(text: str) -> float:
    """Python reads NaN and Infinity, which JSON does not have."""
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(text)
    return number


def _check(field: SetField) -> None:
    outermost, *inner_names = field.name.split(".")
    if outermost in _REMEDIES_BY_OWN_FIELD:
        remedy = _REMEDIES_BY_OWN_FIELD[outermost]
        raise ConfigError(f"{outermost} cannot be set, since toolchat writes it. {remedy}")
    try:
        depth = len(inner_names) + _measure_depth(field.value)
    except RecursionError:
        depth = MAX_DEPTH + 1
    if depth > MAX_DEPTH:
        raise ConfigError(f"{outermost} is nested past the limit of {MAX_DEPTH} levels.")
    if field.name == "n" and field.value != 1:
        raise ConfigError("n can only be 1, since toolchat reads one reply. /retry gets another.")


def _measure_depth(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return 0
    return 1 + max(map(_measure_depth, value), default=0)
