"""The rules on a tool's schema: that it is JSON Schema, and that the provider takes it."""

import re
from collections.abc import Callable
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.lenient import as_object
from toolchat.dialects.paths import JsonPath
from toolchat.dialects.request_rules.review import Review, locate, quote
from toolchat.dialects.schemas.basics import (
    SCHEMA_KEYWORDS,
    SCHEMA_LIST_KEYWORDS,
    has_type,
)
from toolchat.dialects.schemas.walk import NAMED_KEYWORDS, UNION_KEYWORDS, split_reference, walk

_TYPES = ("string", "number", "integer", "boolean", "object", "array", "null")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict | bool)


def _is_schema_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_schema, value))


def _is_name_list(value: Any) -> bool:
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        return False
    return len(set(value)) == len(value)


def _is_type(value: Any) -> bool:
    if _is_name_list(value):
        return bool(value) and all(each in _TYPES for each in value)
    return value in _TYPES


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_count(value: Any) -> bool:
    return _is_number(value) and value >= 0 and value % 1 == 0


def _is_a(kind: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind)


# jsonschema's own check of a schema is slow, and words no fix.
_KEYWORDS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "type": (_is_type, f"one of {', '.join(_TYPES)}, or a list of these"),
    "required": (_is_name_list, "a list of distinct names, beside the object's `properties`"),
    "enum": (_is_a(list), "a list of values"),
    "examples": (_is_a(list), "a list of values"),
    "uniqueItems": (_is_a(bool), "true or false"),
    **dict.fromkeys(
        ("description", "title", "pattern", "format", "$ref"), (_is_a(str), "a string")
    ),
    **dict.fromkeys(_BOUNDS, (_is_number, "a number")),
    **dict.fromkeys(_COUNTS, (_is_count, "a whole number")),
    **dict.fromkeys(SCHEMA_KEYWORDS, (_is_schema, 'one schema, such as {"type": "string"}')),
    **dict.fromkeys(SCHEMA_LIST_KEYWORDS, (_is_schema_list, "a list of one schema or more")),
    **dict.fromkeys(NAMED_KEYWORDS, (_is_a(dict), "an object with a schema for each name")),
}


def check_schema(review: Review, path: JsonPath, root: Any, tool: str) -> bool:
    """Check a tool's parameters, and say whether they are sound."""
    before = len(review.faults)
    checker = _Checker(review, path, root, tool)
    if checker.check_root():
        for place, schema, _ in walk(path, root):
            checker.check_keywords(place, schema)
            checker.check_reference(place, schema)
            checker.check_for_provider(place, schema)
    return len(review.faults) == before


class _Checker:
    def __init__(self, review: Review, path: JsonPath, root: Any, tool: str) -> None:
        self._review = review
        self._provider = review.provider
        self._path = path
        self._root = root
        self._tool = quote(tool)

    def _add(self, rule: str, place: JsonPath, flaw: str, fix: str, kind: str) -> None:
        """Record the first flaw of each kind in a tool."""
        problem = f"The schema of {self._tool} {flaw}."
        self._review.add(rule, place, problem, fix, cause=(self._path, kind))

    def _refuse(self, place: JsonPath, what: str, fix: str, kind: str) -> None:
        flaw = f"has {what}, which {self._review.server} refuses"
        self._add("refused-schema", place, flaw, fix, kind)

    def check_root(self) -> bool:
        root = self._root
        fix = 'Make it {"type": "object", "properties": {...}}, with each argument as a property.'
        if not isinstance(root, dict):
            self._add("invalid-schema", self._path, f"is {quote(root)}", fix, "root")
            return False
        for keyword in UNION_KEYWORDS:
            if keyword in root:
                self._refuse((*self._path, keyword), f"`{keyword}` at its top level", fix, "root")
                return False
        if root.get("type") != "object":
            flaw = f"has the type {quote(root['type'])}" if "type" in root else "has no type"
            self._add("invalid-schema", locate(self._path, root, "type"), flaw, fix, "root")
            return False

        is_bare = root.keys().isdisjoint(("properties", "additionalProperties", "$ref"))
        if is_bare and self._provider.needs_properties:
            self._refuse(self._path, "no `properties`", 'Add "properties": {}.', "properties")
        self._check_property_names()
        return True

    def _check_property_names(self) -> None:
        spelling = self._provider.property_name
        for name in as_object(self._root.get("properties")):
            if spelling and not re.fullmatch(spelling.pattern, name):
                place = (*self._path, "properties", name)
                fix = f"Give each property a name of {spelling.words}."
                self._refuse(place, f"a property named {quote(name)}", fix, "name")

    def check_keywords(self, path: JsonPath, schema: Json) -> None:
        for keyword, value in schema.items():
            if keyword not in _KEYWORDS:
                continue
            is_valid, wanted = _KEYWORDS[keyword]
            if not is_valid(value):
                flaw = f"has {quote(value)} as `{keyword}`, which is not JSON Schema"
                self._add("invalid-schema", (*path, keyword), flaw, f"Make it {wanted}.", keyword)
            elif keyword in NAMED_KEYWORDS:
                self._check_members((*path, keyword), value)

    def _check_members(self, path: JsonPath, members: Json) -> None:
        for name, member in members.items():
            if not _is_schema(member):
                flaw = f"has {quote(member)} in place of a schema for {quote(name)}"
                fix = f'Give each entry of `{path[-1]}` a schema, such as {{"type": "string"}}.'
                self._add("invalid-schema", (*path, name), flaw, fix, "member")

    def check_reference(self, path: JsonPath, schema: Json) -> None:
        reference = schema.get("$ref")
        if not isinstance(reference, str):
            return
        place = (*path, "$ref")
        if not self._provider.takes_references:
            self._refuse(place, "a `$ref`", "Write each definition out where it is used.", "$ref")
        elif reference.startswith("#/") and not _is_resolvable(self._root, reference):
            flaw = f"refers to {quote(reference)}, which it does not hold"
            fix = "Put the definition in `$defs` at the top of this schema, or write it out here."
            self._add("invalid-schema", place, flaw, fix, "target")

    def check_for_provider(self, path: JsonPath, schema: Json) -> None:
        # Anthropic, whose API Messages is, takes an array of anything.
        needs_items = self._provider.needs_items and self._review.api != "messages"
        if needs_items and has_type(schema, "array") and "items" not in schema:
            fix = 'Say what it holds, as with "items": {"type": "string"}.'
            self._refuse(path, "an array with no `items`", fix, "items")

        required = schema.get("required")
        properties = schema.get("properties")
        if self._provider.needs_required_described and properties and _is_name_list(required):
            for name in schema["required"]:
                if name not in as_object(properties):
                    what = f"{quote(name)} in `required` but not in `properties`"
                    self._refuse((*path, "required"), what, "Describe it, or drop it.", "required")


def _is_resolvable(root: Any, reference: str) -> bool:
    found = root
    for key in split_reference(reference):
        if isinstance(found, list) and re.fullmatch("[0-9]{1,9}", key) and int(key) < len(found):
            found = found[int(key)]
        elif isinstance(found, dict) and key in found:
            found = found[key]
        else:
            return False
    return True
