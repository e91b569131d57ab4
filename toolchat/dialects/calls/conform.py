"""Undoes what models and servers do to arguments: needless nulls, and values sent as strings."""

from dataclasses import dataclass, field
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.calls.rounding import describe_rounding, takes_digits_as_text
from toolchat.dialects.calls.spelled_values import read_spelled_value
from toolchat.dialects.schemas.basics import (
    allows_type,
    alternatives,
    find_item_schema,
    list_constants,
    type_of,
)
from toolchat.dialects.schemas.key_patterns import KeyMatcher
from toolchat.dialects.schemas.unions import list_best_fits
from toolchat.sdk.exact_json import MAX_EXACT_FLOAT, exact_value, is_rounded, to_plain_number
from toolchat.sdk.json_data import list_leaves
from toolchat.util.text import one_line, to_json

# A longer value is not quoted at all, since half of a key could not be masked.
MAX_QUOTED_CHARS = 40
# Past this, a value under a pattern of keys is left as it came.
MAX_MATCH_SECONDS = 2

# These are the keys and indexes that lead to a value.
Place = tuple[str | int, ...]


@dataclass
class Conformed:
    arguments: Json = field(default_factory=dict)
    mends: list[str] = field(default_factory=list)
    misfits: dict[Place, Any] = field(default_factory=dict)
    """These values still have the wrong type. Validation either refuses or converts each."""

    def describe_conversions(self, validated: Json) -> list[str]:
        """Say what a tool that accepted the misfits made of them, as pydantic does of "yes"."""
        lines = []
        for place, written in self.misfits.items():
            line = f"{_name(place)}: the tool converted {_describe(written)}"
            value: Any = validated
            # An index is not followed, since the tool may have made a set of the list.
            for step in place:
                value = value.get(step) if isinstance(value, dict) else None
            if value is not None:
                line += f" to {_describe(value)}"
            lines.append(line)
        return lines


def conform(
    arguments: Json,
    schema: Json,
    *,
    nulls_were_asked_for: bool = False,
    reads_scalars: bool = True,
    keeps_digits: bool = False,
) -> Conformed:
    """Bring arguments back to what their schema expects, and say how. They are not validated.

    In strict mode, dropping a null mends nothing.
    Without `reads_scalars`, a number or a boolean stays in its string, unless it is of an enum.
    Without `keeps_digits`, each number becomes a plain one, which is all that MCP can carry.
    """
    conformer = _Conformer(schema, nulls_were_asked_for, reads_scalars, keeps_digits)
    conformed = conformer.conformed
    conformed.arguments = conformer.conform(arguments, alternatives(schema, schema), ())
    return conformed


@dataclass(frozen=True)
class _Property:
    branches: list[Json]
    """These are the forms that it may take. There are none if it is not allowed."""
    is_optional: bool


@dataclass(frozen=True)
class _Shape:
    """The branches that an object may have, those that fit it best, and what they say of a key."""

    objects: list[Json]
    candidates: list[Json]
    properties: dict[str, _Property] = field(default_factory=dict)


class _Conformer:
    def __init__(
        self, root: Json, nulls_were_asked_for: bool, reads_scalars: bool, keeps_digits: bool
    ) -> None:
        self.conformed = Conformed()
        self._root = root
        self._keys = KeyMatcher(MAX_MATCH_SECONDS)
        self._nulls_were_asked_for = nulls_were_asked_for
        self._reads_scalars = reads_scalars
        self._keeps_digits = keeps_digits
        self._shapes: dict[tuple[int, ...], _Shape] = {}
        """The many objects of a list share a shape. It is found by the ids of what it holds."""

    def conform(self, value: Any, branches: list[Json], place: Place) -> Any:
        if isinstance(value, str) and not allows_type(branches, "string"):
            value = self._decode(value, branches, place)
        if isinstance(value, float) and _is_large_integer(value, branches):
            value = int(exact_value(value))  # As a float, 1e23 is not a power of ten.
        if isinstance(value, float) and not self._keeps_digits:
            value = self._make_plain(value, branches, place)
        if not allows_type(branches, type_of(value)):
            self.conformed.misfits[place] = value
        if isinstance(value, list):
            return self._conform_list(value, branches, place)
        if isinstance(value, dict):
            return self._conform_object(value, branches, place)
        return value

    def _make_plain(self, number: float, branches: list[Json], place: Place) -> object:
        if is_rounded(number):
            if takes_digits_as_text(number, branches):
                self._note(place, f"sent {_describe(number)} as a string, to keep its digits")
                return str(number)
            self.conformed.mends.append(describe_rounding(number))
        return to_plain_number(number)

    def _decode(self, text: str, branches: list[Json], place: Place) -> Any:
        try:
            value = read_spelled_value(text)
        except ValueError:
            return text
        if not allows_type(branches, type_of(value)):
            return text
        if not self._keeps_digits and any(map(is_rounded, list_leaves(value))):
            return text
        is_plain_scalar = isinstance(value, int | float) and not any(map(list_constants, branches))
        if is_plain_scalar and not self._reads_scalars:
            return text
        if isinstance(value, float) and not allows_type(branches, "number"):
            value = int(exact_value(value))  # As a float, 1e23 is not a power of ten.
        self._note(place, f"read {_describe(text)} as {_describe(value)}")
        return value

    def _conform_list(self, items: list[Any], branches: list[Json], place: Place) -> list[Any]:
        arrays = [branch for branch in branches if allows_type([branch], "array")]
        tuple_length = max((len(array.get("prefixItems", ())) for array in arrays), default=0)
        conformed = []
        item_branches: list[Json] = []
        for index, item in enumerate(items):
            if index <= tuple_length:  # All the later items share one schema.
                schemas = [find_item_schema(array, index) for array in arrays]
                item_branches = alternatives({"anyOf": schemas}, self._root)
            conformed.append(self.conform(item, item_branches, (*place, index)))
        return conformed

    def _conform_object(self, values: Json, branches: list[Json], place: Place) -> Json:
        shape = self._find_shape(values, branches)
        conformed = {}
        for name, value in values.items():
            found = shape.properties.get(name) or self._read_property(shape, name)
            if found.is_optional and _is_needless_null(value, found.branches):
                # Strict mode has no optional properties, so the model writes null to omit one.
                if value is not None or not self._nulls_were_asked_for:
                    self._note((*place, name), f"left out, since it was {_describe(value)}")
                continue
            conformed[name] = self.conform(value, found.branches or [{}], (*place, name))
        return conformed

    def _find_shape(self, values: Json, branches: list[Json]) -> _Shape:
        objects = [branch for branch in branches if allows_type([branch], "object")]
        candidates = list_best_fits(values, objects, self._root)
        key = (len(objects), *map(id, objects), *map(id, candidates))
        if key not in self._shapes:
            self._shapes[key] = _Shape(objects, candidates)
        return self._shapes[key]

    def _read_property(self, shape: _Shape, name: str) -> _Property:
        is_declared = any(name in each.get("properties", ()) for each in shape.objects)
        is_required = all(name in each.get("required", ()) for each in shape.candidates)
        branches = self._list_property_branches(name, shape.candidates, shape.objects)
        shape.properties[name] = _Property(branches, is_optional=is_declared and not is_required)
        return shape.properties[name]

    def _list_property_branches(
        self, name: str, candidates: list[Json], objects: list[Json]
    ) -> list[Json]:
        # Another branch's property was offered too, when a union was sent as one object.
        is_foreign = not any(name in each.get("properties", ()) for each in candidates)
        if is_foreign and any(name in each.get("properties", ()) for each in objects):
            return []
        branches = []
        for candidate in candidates:
            schema = self._find_property_schema(candidate, name)
            if schema is not False:
                branches += alternatives(schema, self._root)
        return branches

    def _find_property_schema(self, schema: Json, name: str) -> object:
        try:
            return self._keys.find_property_schema(schema, name)
        except TimeoutError:
            return True

    def _note(self, place: Place, action: str) -> None:
        self.conformed.mends.append(f"{_name(place)}: {action}")


def _is_large_integer(number: float, branches: list[Json]) -> bool:
    wants_integer = allows_type(branches, "integer") and not allows_type(branches, "number")
    return wants_integer and abs(number) >= MAX_EXACT_FLOAT and number.is_integer()


def _is_needless_null(value: object, branches: list[Json]) -> bool:
    if value not in (None, "null", "None") or allows_type(branches, "null"):
        return False
    return value is None or not allows_type(branches, "string")


def _name(place: Place) -> str:
    steps = [f"[{step}]" if isinstance(step, int) else f".{step}" for step in place]
    return one_line("".join(steps).removeprefix("."), 200)


def _describe(value: object) -> str:
    if isinstance(value, list):
        return "an array"
    if isinstance(value, dict):
        return "an object"
    text = to_json(value)
    if len(text) <= MAX_QUOTED_CHARS:
        return text
    return "a string" if isinstance(value, str) else "a number"
