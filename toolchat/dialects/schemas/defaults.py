"""Adds a schema's defaults to arguments, or takes them out, at any depth."""

from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import (
    alternatives,
    find_item_schema,
    unwrap,
)
from toolchat.dialects.schemas.key_patterns import KeyMatcher
from toolchat.dialects.schemas.unions import list_best_fits

# Validation has matched the same keys in far less time.
MAX_MATCH_SECONDS = 30

_MAPPING_KEYWORDS = {"additionalProperties", "patternProperties"}
_NO_DEFAULT = object()


def fill_defaults(arguments: Json, root: Json) -> Json:
    """Return the arguments as a server that honours its own schema will read them."""
    keys = KeyMatcher(MAX_MATCH_SECONDS)
    filled: Json = _fill(arguments, root, root, keys, within_default=False)
    return filled


def _fill(value: Any, schema: object, root: Json, keys: KeyMatcher, *, within_default: bool) -> Any:
    if isinstance(value, list):
        pairs = _pair_items(value, schema, root)
        return [
            _fill(item, child, root, keys, within_default=within_default) for item, child in pairs
        ]
    if not isinstance(value, dict):
        return value

    shape = _object_schema(value, schema, root)
    filled = {}
    for name, item in value.items():
        child = keys.find_property_schema(shape, name)
        filled[name] = _fill(item, child, root, keys, within_default=within_default)
    for name, child in shape["properties"].items():
        default = _find_default(child, root)
        if name in value or default is _NO_DEFAULT:
            continue
        filled[name] = default
        if not within_default:  # In a recursive schema, defaults could nest for ever.
            filled[name] = _fill(default, child, root, keys, within_default=True)
    return filled


def drop_defaults(arguments: Json, root: Json) -> Json:
    """Return the arguments without those that only spell out a default."""
    chosen: Json = _drop(arguments, root, root, KeyMatcher(MAX_MATCH_SECONDS))
    return chosen


def _drop(value: Any, schema: object, root: Json, keys: KeyMatcher) -> Any:
    if isinstance(value, list):
        return [_drop(item, child, root, keys) for item, child in _pair_items(value, schema, root)]
    if not isinstance(value, dict):
        return value

    shape = _object_schema(value, schema, root)
    chosen = {}
    for name, item in value.items():
        if not _is_default(item, shape["properties"].get(name), root):
            chosen[name] = _drop(item, keys.find_property_schema(shape, name), root, keys)
    return chosen


def _is_default(value: Any, schema: object, root: Json) -> bool:
    default = _find_default(schema, root)
    return bool(value == default) and isinstance(value, bool) == isinstance(default, bool)


def _find_default(schema: object, root: Json) -> Any:
    """A default may stand in the definition that a schema refers to."""
    for each in unwrap(schema, root):
        if "default" in each:
            return each["default"]
    return _NO_DEFAULT


def _pair_items(items: list[Any], schema: object, root: Json) -> list[tuple[Any, Json]]:
    """Give each item of a list its schema, which in a tuple depends on its position."""
    branches = alternatives(schema, root)
    return [
        (item, {"anyOf": [find_item_schema(branch, position) for branch in branches]})
        for position, item in enumerate(items)
    ]


def _object_schema(value: Json, schema: object, root: Json) -> Json:
    branches = alternatives(schema, root)
    objects = [branch for branch in branches if "properties" in branch]
    if objects:
        return list_best_fits(value, objects, root)[0]
    mappings = [branch for branch in branches if branch.keys() & _MAPPING_KEYWORDS]
    return {"properties": {}} | next(iter(mappings), {})
