"""Rewrites what is valid JSON Schema, but is refused by some servers."""

import re
import warnings
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import add_remark, list_types, merge, omit
from toolchat.toolsets.schemas.mends import Mends, map_places

# A subschema under one of these describes a value by itself, and does not just add a condition.
_VALUE_KEYWORDS = ("properties", "items", "prefixItems", "additionalProperties", "$defs")
_BOOLEAN_KEYWORDS = ("additionalProperties", "unevaluatedProperties", "unevaluatedItems")
_COMPOSING_KEYWORDS = ("$ref", "anyOf", "oneOf", "allOf")

_ESCAPE = re.compile(r"\\.", re.DOTALL)
# Not every engine has backreferences, Unicode classes or Python's anchors.
_RARE_ESCAPE = re.compile(r"\\[0-9kpPAZz]")
# Nor does each have lookaround, named groups, inline flags or possessive repeats.
_RARE_SYNTAX = re.compile(r"\(\?[^:]|[*+?}]\+")
_CHARACTER_CLASS = re.compile(r"\[[^\][]*\]")


def make_portable(root: Json, mends: Mends) -> Json:
    return _Porter(mends).port(root, "", is_value=True)


class _Porter:
    def __init__(self, mends: Mends) -> None:
        self._mends = mends

    def port(self, schema: Json, place: str, *, is_value: bool) -> Json:
        schema = _unwrap(schema)
        schema = self._move_patterns(schema, place)
        schema = self._drop_forbidden(schema, place)
        if is_value:
            schema = self._add_type(schema, place)
            schema = self._add_required_properties(schema, place)
        schema = map_places(schema, place, self._port_child)
        return self._add_items(schema, place)

    def _port_child(self, child: Any, keyword: str, place: str) -> Any:
        if isinstance(child, dict):
            return self.port(child, place, is_value=keyword in _VALUE_KEYWORDS)
        if keyword in _BOOLEAN_KEYWORDS:
            return child
        self._mends.add(place, "wrote a boolean schema as an object")
        return {} if child else {"not": {}}

    def _move_patterns(self, schema: Json, place: str) -> Json:
        if "pattern" in schema and not _is_portable(schema["pattern"]):
            schema = add_remark(omit(schema, "pattern"), f"pattern: {schema['pattern']}")
            self._mends.add(place, "moved a pattern that servers refuse into the description")

        key_patterns = schema.get("patternProperties", ())
        if not all(map(_is_portable, key_patterns)):
            opened = omit(schema, "patternProperties", "unevaluatedProperties")
            opened["additionalProperties"] = True
            schema = add_remark(opened, f"patterns of keys: {', '.join(key_patterns)}")
            self._mends.add(place, "moved patternProperties into the description")
        return schema

    def _drop_forbidden(self, schema: Json, place: str) -> Json:
        """Say in other ways what a schema of `false` says."""
        properties = schema.get("properties", {})
        allowed = {name: child for name, child in properties.items() if child is not False}
        if len(allowed) < len(properties):
            schema = schema | {"properties": allowed}
            self._mends.add(place, "left out a property that allows no value")

        if schema.get("items") is False:
            length = len(schema.get("prefixItems", ()))
            schema = omit(schema, "items")
            schema["maxItems"] = min(length, schema.get("maxItems", length))
            self._mends.add(place, "wrote the end of the tuple as maxItems")
        return schema

    def _add_type(self, schema: Json, place: str) -> Json:
        if not schema.keys().isdisjoint(("type", *_COMPOSING_KEYWORDS)):
            return schema
        types = list_types(schema)
        if len(types) != 1:
            return schema
        self._mends.add(place, f'added the missing type "{types[0]}"')
        return {"type": types[0]} | schema

    def _add_required_properties(self, schema: Json, place: str) -> Json:
        if not schema.keys().isdisjoint(_COMPOSING_KEYWORDS):
            return schema
        properties = schema.get("properties", {})
        missing = [name for name in schema.get("required", ()) if name not in properties]
        if not missing:
            return schema
        self._mends.add(place, "added a property that is required but not described")
        return schema | {"properties": properties | {name: {} for name in missing}}

    def _add_items(self, schema: Json, place: str) -> Json:
        if "items" in schema or "array" not in list_types(schema):
            return schema
        self._mends.add(place, "added the missing items")
        return schema | {"items": {}}


def _unwrap(schema: Json) -> Json:
    """Generators wrap a reference in an allOf of one, only to give it a description."""
    match schema.get("allOf"):
        case [dict() as only] if "$ref" not in schema:
            return _unwrap(merge(only, omit(schema, "allOf")))
    return schema


def _is_portable(pattern: str) -> bool:
    """Say whether a pattern keeps to what the engines of Python, Rust and JavaScript share."""
    if any(map(_RARE_ESCAPE.match, _ESCAPE.findall(pattern))):
        return False
    structure = _CHARACTER_CLASS.sub("x", _ESCAPE.sub("x", pattern))
    if _RARE_SYNTAX.search(structure):
        return False
    # A `[` within a class nests in Rust, and is itself in JavaScript.
    if "[" in structure:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        return False
    return True
