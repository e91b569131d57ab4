"""Adds a schema's defaults to arguments, or takes them out, at any depth."""

from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.conform import choose_object_schema
from toolchat.dialects.schemas import MAX_UNION_DEPTH, resolve_reference


def fill_defaults(arguments: Json, root: Json) -> Json:
    """Return the arguments as a server that honours its own schema will read them."""
    filled: Json = _fill(arguments, root, root, within_default=False)
    return filled


def _fill(value: Any, schema: object, root: Json, *, within_default: bool) -> Any:
    if isinstance(value, list):
        items = _item_schema(schema, root)
        return [_fill(item, items, root, within_default=within_default) for item in value]
    if not isinstance(value, dict):
        return value

    shape = _object_schema(value, schema, root)
    filled = {}
    for name, item in value.items():
        child = _child_schema(shape, name)
        filled[name] = _fill(item, child, root, within_default=within_default)
    for name, child in shape["properties"].items():
        if name in value or not isinstance(child, dict) or "default" not in child:
            continue
        filled[name] = child["default"]
        if not within_default:  # In a recursive schema, defaults could nest for ever.
            filled[name] = _fill(child["default"], child, root, within_default=True)
    return filled


def drop_defaults(arguments: Json, root: Json) -> Json:
    """Return the arguments without those that only spell out a default."""
    chosen: Json = _drop(arguments, root, root)
    return chosen


def _drop(value: Any, schema: object, root: Json) -> Any:
    if isinstance(value, list):
        items = _item_schema(schema, root)
        return [_drop(item, items, root) for item in value]
    if not isinstance(value, dict):
        return value

    shape = _object_schema(value, schema, root)
    chosen = {}
    for name, item in value.items():
        if not _is_default(item, shape["properties"].get(name)):
            chosen[name] = _drop(item, _child_schema(shape, name), root)
    return chosen


def _is_default(value: Any, schema: object) -> bool:
    if not isinstance(schema, dict) or "default" not in schema:
        return False
    default = schema["default"]
    return bool(value == default) and isinstance(value, bool) == isinstance(default, bool)


def _list_shapes(schema: object, root: Json, depth: int = 0) -> list[Json]:
    """List a union's branches, each with all the properties that hold for it."""
    if not isinstance(schema, dict) or depth > MAX_UNION_DEPTH:
        return [{}]
    parts = list(schema.get("allOf", ()))
    if "$ref" in schema:
        parts.append(resolve_reference(root, schema["$ref"]))
    shared = schema
    for part in parts:
        [first, *_] = _list_shapes(part, root, depth + 1)
        shared = _merge(first, shared)

    shapes = []
    for member in schema.get("anyOf") or schema.get("oneOf") or ():
        shapes += [_merge(shared, shape) for shape in _list_shapes(member, root, depth + 1)]
    return shapes or [shared]


def _merge(base: Json, over: Json) -> Json:
    properties = dict(base.get("properties", {}))
    for name, schema in over.get("properties", {}).items():
        earlier = properties.get(name)
        can_merge = isinstance(earlier, dict) and isinstance(schema, dict)
        properties[name] = earlier | schema if can_merge else schema
    if not properties:
        return base | over
    return base | over | {"properties": properties}


def _item_schema(schema: object, root: Json) -> Json:
    return {"anyOf": [branch.get("items", {}) for branch in _list_shapes(schema, root)]}


def _object_schema(value: Json, schema: object, root: Json) -> Json:
    branches = _list_shapes(schema, root)
    mappings = [branch for branch in branches if "additionalProperties" in branch]
    shape = choose_object_schema(value, branches) or next(iter(mappings), {})
    return {"properties": {}} | shape


def _child_schema(shape: Json, name: str) -> object:
    return shape["properties"].get(name, shape.get("additionalProperties"))
