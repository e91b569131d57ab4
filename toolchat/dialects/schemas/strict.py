"""Rewrites a schema in the subset that OpenAI's strict mode accepts.

A constraint that has to be dropped is still checked when the call is validated.
"""

from dataclasses import dataclass
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import (
    add_remark,
    allows_type,
    alternatives,
    has_type,
    resolve_reference,
)
from toolchat.dialects.schemas.identity_cache import cache_by_identity
from toolchat.util.text import to_json

# These limits are OpenAI's.
MAX_LEVELS = 10
MAX_PROPERTIES = 5000
MAX_ENUM_VALUES = 1000
MAX_NAME_AND_VALUE_CHARS = 120_000
MAX_SMALL_ENUM_VALUES = 250
MAX_LARGE_ENUM_CHARS = 15_000

_TYPING_KEYWORDS = frozenset({"type", "$ref", "anyOf", "oneOf", "enum", "const"})
_KEPT_KEYWORDS = (
    "type",
    "description",
    "enum",
    "const",
    "pattern",
    "multipleOf",
    "minItems",
    "maxItems",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
)
KEPT_FORMATS = frozenset(
    {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
)
_DESCRIBED_KEYWORDS = ("default", "examples", "minLength", "maxLength", "uniqueItems", "format")
_REFUSED_KEYWORDS = (
    "allOf",
    "not",
    "if",
    "dependentRequired",
    "dependentSchemas",
    "patternProperties",
    "prefixItems",
)


class NotStrictError(Exception):
    """A schema has no strict form. The message says why."""


@dataclass(frozen=True)
class StrictForm:
    """A schema in strict mode, or else the reason why it cannot have that."""

    schema: Json | None = None
    problem: str | None = None


@cache_by_identity
def find_strict_form(schema: Json) -> StrictForm:
    try:
        return StrictForm(to_strict(schema))
    except NotStrictError as error:
        return StrictForm(problem=str(error))


def strict_problem(schema: Json) -> str | None:
    """Say why a schema has to be sent without strict mode, or return None if it need not be."""
    return find_strict_form(schema).problem


def to_strict(root: Json) -> Json:
    """Return the strict form of a tool's parameters, or raise NotStrictError."""
    if "anyOf" in root or "oneOf" in root:
        raise NotStrictError("the arguments are a union, not one object")

    converter = _Converter(root)
    strict = converter.convert(root, path="", level=0)
    if root.get("$defs"):
        strict["$defs"] = {
            name: converter.convert(definition, path=name, level=0)
            for name, definition in root["$defs"].items()
        }
    return strict


class _Tally:
    """Counts something of which a whole schema may have only so much."""

    def __init__(self, limit: int, noun: str) -> None:
        self._limit = limit
        self._noun = noun
        self._total = 0

    def add(self, amount: int) -> None:
        self._total += amount
        _check_limit(self._total, self._limit, self._noun)


class _Converter:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._properties = _Tally(MAX_PROPERTIES, "properties")
        self._enum_values = _Tally(MAX_ENUM_VALUES, "enum values")
        self._chars = _Tally(MAX_NAME_AND_VALUE_CHARS, "characters of names and values")

    def convert(self, schema: Any, path: str, level: int) -> Json:
        """Convert one schema. `path` names it in messages, and `level` counts enclosing objects."""
        label = _label(path)
        _check_keywords(schema, label)
        strict = _copy_constraints(schema)
        if "$ref" in schema:
            return self._add_reference(strict, schema["$ref"], label)

        self._count_enum(schema.get("enum", ()), label)
        _check_literals([*schema.get("enum", ()), schema.get("const")], label)
        union = schema.get("anyOf") or schema.get("oneOf")
        if union:
            strict["anyOf"] = [self.convert(branch, path, level) for branch in union]
        if has_type(schema, "array"):
            strict["items"] = self.convert(schema.get("items"), f"an item of {label}", level)
        if has_type(schema, "object"):
            strict |= self._convert_properties(schema, path, level + 1)
        return strict

    def _add_reference(self, strict: Json, reference: str, label: str) -> Json:
        if not resolve_reference(self._root, reference):
            raise NotStrictError(f"{label} refers to a missing definition")
        # A `$ref` may have no siblings.
        if strict:
            return strict | {"anyOf": [{"$ref": reference}]}
        return {"$ref": reference}

    def _count_enum(self, values: list[Any], label: str) -> None:
        chars = sum(len(str(value)) for value in values)
        if len(values) > MAX_SMALL_ENUM_VALUES and chars > MAX_LARGE_ENUM_CHARS:
            raise NotStrictError(
                f"the enum of {label} is over {MAX_LARGE_ENUM_CHARS:,} characters long"
            )
        self._enum_values.add(len(values))
        self._chars.add(chars)

    def _convert_properties(self, schema: Json, path: str, level: int) -> Json:
        """Close an object and require all its properties. An optional one becomes nullable."""
        if _is_open(schema):
            raise NotStrictError(f"{_label(path)} is an open dict")
        _check_limit(level, MAX_LEVELS, "levels")
        _check_literals(list(schema.get("properties", ())), _label(path))

        properties = {}
        for name, child in schema.get("properties", {}).items():
            self._properties.add(1)
            self._chars.add(len(name))
            child_path = f"{path}.{name}" if path else name
            strict = self.convert(child, child_path, level)
            is_optional = name not in schema.get("required", ())
            if is_optional and not allows_type(alternatives(child, self._root), "null"):
                strict = _make_nullable(strict)
            properties[name] = strict
        return {
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }


def _label(path: str) -> str:
    return path or "the arguments"


def _check_limit(total: int, limit: int, noun: str) -> None:
    if total > limit:
        raise NotStrictError(f"the schema has more than {limit:,} {noun}")


def _check_keywords(schema: object, label: str) -> None:
    if not isinstance(schema, dict) or _TYPING_KEYWORDS.isdisjoint(schema):
        raise NotStrictError(f"{label} has no type")
    for keyword in _REFUSED_KEYWORDS:
        if keyword in schema:
            raise NotStrictError(f"{label} uses {keyword}")


def _check_literals(values: list[Any], label: str) -> None:
    for value in values:
        if isinstance(value, dict | list):
            raise NotStrictError(f"{label} has an object or an array as a fixed value")
        if isinstance(value, str) and ('"' in value or "\n" in value):
            raise NotStrictError(f"{label} has a quote or a line break in a name or a fixed value")


def _is_open(schema: Json) -> bool:
    if "additionalProperties" in schema:
        return schema["additionalProperties"] is not False
    return "properties" not in schema


def _copy_constraints(schema: Json) -> Json:
    """Copy the constraints that strict mode has, and tell of the others in the description."""
    strict = {keyword: schema[keyword] for keyword in _KEPT_KEYWORDS if keyword in schema}
    if schema.get("format") in KEPT_FORMATS:
        strict["format"] = schema["format"]

    notes = []
    for keyword in _DESCRIBED_KEYWORDS:
        if schema.get(keyword) is not None and keyword not in strict:
            notes.append(f"{keyword}: {to_json(schema[keyword])}")
    if notes:
        return add_remark(strict, "; ".join(notes))
    return strict


def _make_nullable(schema: Json) -> Json:
    """Add null as an alternative. The description stays outside, where it covers both."""
    nullable = {}
    inner = dict(schema)
    if "description" in inner:
        nullable["description"] = inner.pop("description")

    is_bare_union = list(inner) == ["anyOf"]
    branches = inner["anyOf"] if is_bare_union else [inner]
    nullable["anyOf"] = [*branches, {"type": "null"}]
    return nullable
