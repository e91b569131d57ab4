"""Validates arguments so that a Decimal gets every digit, and no float becomes infinite.

pydantic reads each JSON number with a fraction as a float, even for a Decimal. So a number that is
bound for one is found in the core schema, and handed over in a form that has its digits.
"""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, TypeVar

from pydantic import BaseModel

from toolchat.sdk.api import ToolError
from toolchat.sdk.exact_json import WrittenFloat, is_rounded, read_float, to_plain_number
from toolchat.sdk.text import one_line

Model = TypeVar("Model", bound=BaseModel)
Schema = dict[str, Any]

# A Decimal with a larger exponent is shown as text, since JSON's readers take it for infinite.
_MAX_EXPONENT = 300

_RAW_VALIDATORS = ("function-before", "function-wrap")
_TAKES_TEXT = {"str", "bytes", "any"}


def validate_exactly(model: type[Model], arguments: dict[str, Any], **options: Any) -> Model:
    """Do as `model_validate_json` does, for arguments that `read_json` has parsed."""
    root: Any = model.__pydantic_core_schema__
    preparer = _Preparer(root, digits_as_text=True)
    prepared = preparer.prepare(arguments, [root], ())
    # From Python data, a strict model would refuse a date or a tuple as JSON writes them.
    if preparer.text_could_mislead and not preparer.has_strict_part:
        prepared = _Preparer(root, digits_as_text=False).prepare(arguments, [root], ())
        return model.model_validate(prepared, **options)
    return model.model_validate_json(json.dumps(prepared), **options)


def write_decimal(value: Decimal) -> int | float | str:
    """Return JSON data that has all of a Decimal's digits, its final zeros too."""
    if not value.is_finite() or abs(value.adjusted()) > _MAX_EXPONENT:
        return str(value)
    text = format(value, "f")
    return read_float(text) if "." in text else int(text)


@dataclass
class _Forms:
    """The schemas that one value may meet, with unions, references and wrappers undone."""

    schemas: list[Schema] = field(default_factory=list)
    kinds: set[str] = field(default_factory=set)
    has_raw_validator: bool = False
    """A function of the plugin's sees the value before pydantic does."""


class _Preparer:
    def __init__(self, root: Schema, *, digits_as_text: bool) -> None:
        self.text_could_mislead = False
        """Some number in a string would go to a `str` in a union, or to the plugin's validator."""
        self._digits_as_text = digits_as_text
        parts = list(_list_parts(root))
        self._definitions = {part["ref"]: part for part in parts if "ref" in part}
        self.has_strict_part = any(map(_is_strict, parts))
        self._known_forms: dict[tuple[int, ...], _Forms] = {}

    def prepare(
        self, value: Any, schemas: list[Schema], place: tuple[object, ...], is_raw: bool = False
    ) -> Any:
        forms = self._find_forms(schemas)
        is_raw = is_raw or forms.has_raw_validator
        if isinstance(value, dict):
            return {
                key: self.prepare(item, _find_members(forms, key), (*place, key), is_raw)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [
                self.prepare(item, _find_items(forms, index), (*place, index), is_raw)
                for index, item in enumerate(value)
            ]

        kinds = forms.kinds
        if isinstance(value, float):
            # Where a float is as welcome as a Decimal, it is one unless that would round it.
            if "decimal" in kinds and ("float" not in kinds or is_rounded(value)):
                self.text_could_mislead |= is_raw or bool(kinds & _TAKES_TEXT)
                return self._keep_digits(value, must_avoid_float="float" in kinds)
            if is_rounded(value) and "int" in kinds and not kinds & {"float", "any"}:
                raise _refuse(place, value, "is not a whole number")
            value = to_plain_number(value)
        if "float" in kinds and not kinds & {"int", "decimal", "any"}:
            return _fit_float(value, kinds, place)
        return value

    def _keep_digits(self, number: float, *, must_avoid_float: bool) -> object:
        if self._digits_as_text:
            return str(number)
        # pydantic makes a Decimal from a float's `str`.
        return Decimal(str(number)) if must_avoid_float else WrittenFloat(str(number))

    def _find_forms(self, schemas: list[Schema]) -> _Forms:
        key = tuple(map(id, schemas))
        if key not in self._known_forms:
            self._known_forms[key] = self._unwrap(schemas)
        return self._known_forms[key]

    def _unwrap(self, schemas: list[Schema]) -> _Forms:
        forms = _Forms()
        seen = set()
        pending = list(schemas)
        for schema in pending:
            if id(schema) in seen:
                continue
            seen.add(id(schema))
            forms.has_raw_validator |= schema["type"] in _RAW_VALIDATORS
            inner = self._list_inner(schema)
            pending += inner
            if not inner:
                forms.schemas.append(schema)
                forms.kinds.add(schema["type"])
        return forms

    def _list_inner(self, schema: Schema) -> list[Schema]:
        """List the schemas that get the very value which this one gets."""
        match schema:
            case {"type": "definition-ref", "schema_ref": name}:
                return [self._definitions[name]]
            case {"type": "tagged-union", "choices": choices}:
                return [each for each in choices.values() if isinstance(each, dict)]
            case {"type": "union", "choices": choices}:  # A choice may come with a label.
                return [each[0] if isinstance(each, tuple) else each for each in choices]
            case {"type": "json"}:
                return []
            case (
                {"schema": inner}
                | {"steps": [inner, *_]}
                | {"lax_schema": inner}
                | {"json_schema": inner}
                | {"arguments_schema": dict() as inner}
            ):
                return [inner]
        return []


def _fit_float(value: object, kinds: set[str], place: tuple[object, ...]) -> object:
    """Raise ToolError where pydantic would make a finite number infinite."""
    is_large_integer = isinstance(value, int) and value.bit_length() > 63
    is_spelled = isinstance(value, str) and not kinds & _TAKES_TEXT
    if not is_large_integer and not is_spelled:
        return value
    with suppress(ArithmeticError):
        exact = Decimal(str(value))
        if exact.is_finite() and math.isinf(float(exact)):
            raise _refuse(place, value, "is too large for a float")
    # pydantic 2.7 takes no integer past 64 bits for a float.
    return float(str(value)) if is_large_integer else value


def _refuse(place: tuple[object, ...], number: object, problem: str) -> ToolError:
    name = one_line(".".join(map(str, place)), 80)
    return ToolError(f"{name}: {one_line(str(number), 40)} {problem}")


def _find_members(forms: _Forms, key: str) -> list[Schema]:
    found = []
    for schema in forms.schemas:
        members = schema.get("fields") or schema.get("arguments_schema") or ()
        if isinstance(members, dict):
            named = list(members.items())
        else:
            named = [(member["name"], member) for member in members]
        matches = [member["schema"] for name, member in named if key in _list_names(name, member)]
        others = schema.get("values_schema") or schema.get("extras_schema")
        found += matches or ([others] if others else [])
    return found


def _list_names(name: str, member: Schema) -> list[object]:
    alias = member.get("validation_alias") or member.get("alias")
    paths = alias if isinstance(alias, list) else [alias]
    return [name, *(path[0] if isinstance(path, list) else path for path in paths)]


def _find_items(forms: _Forms, index: int) -> list[Schema]:
    found = []
    for schema in forms.schemas:
        match schema:
            case {"items_schema": dict() as every}:
                found.append(every)
            case {"items_schema": [*items]} if items:  # The last of a tuple's may repeat.
                found.append(items[min(index, len(items) - 1)])
            case {"arguments_schema": [*members]} | {"fields": [*members]}:  # A named tuple.
                found += [member["schema"] for member in members[index : index + 1]]
    return found


def _list_parts(schema: object) -> Iterator[Schema]:
    if isinstance(schema, dict):
        is_schema = isinstance(schema.get("type"), str)
        if is_schema:
            yield schema
        unused = ("default", "metadata", "serialization") if is_schema else ()
        schema = [part for key, part in schema.items() if key not in unused]
    if isinstance(schema, list | tuple):
        for part in schema:
            yield from _list_parts(part)


def _is_strict(schema: Schema) -> bool:
    # A path's schema has a strict string in it, and a string is the same from Python and JSON.
    if schema["type"] in ("str", "int", "float", "bool", "union"):
        return False
    return bool(schema.get("strict") or schema.get("config", {}).get("strict"))
