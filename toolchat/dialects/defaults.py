"""Adds a schema's defaults to arguments, or takes them out, at any depth."""

from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.conform import choose_object_schema
from toolchat.dialects.schemas import alternatives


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


def drop_defaults(values: Json, written: Json, root: Json) -> Json:
    """Keep of the validated values those that the model chose. `written` is what it wrote."""
    chosen: Json = _drop(values, written, root, root)
    return chosen


def _drop(value: Any, written: Any, schema: object, root: Json) -> Any:
    if isinstance(value, list):
        items = _item_schema(schema, root)
        if not isinstance(written, list) or len(written) != len(value):
            written = value
        pairs = zip(value, written, strict=True)
        return [_drop(item, written_item, items, root) for item, written_item in pairs]
    if not isinstance(value, dict):
        return value

    # If a field was written under another name, there is no telling which were left out.
    if not isinstance(written, dict) or not written.keys() <= value.keys():
        written = value
    shape = _object_schema(value, schema, root)
    chosen = {}
    for name in value:
        if name in written and not _is_at_default(name, value[name], shape):
            chosen[name] = _drop(value[name], written[name], _child_schema(shape, name), root)
    return chosen


def _is_at_default(name: str, value: Any, shape: Json) -> bool:
    child = shape["properties"].get(name)
    if not isinstance(child, dict) or name in shape["required"]:
        return False
    if "default" not in child:  # A schema does not show what a default factory makes.
        return value in (None, [], {})
    default = child["default"]
    return bool(value == default) and isinstance(value, bool) == isinstance(default, bool)


def _list_branches(schema: object, root: Json) -> list[Json]:
    """List a union's branches, each with the parts of its `allOf` folded into it."""
    branches = []
    for branch in alternatives(schema, root):
        merged = dict(branch)
        for part in branch.get("allOf", ()):
            [first, *_] = alternatives(part, root)
            properties = first.get("properties", {}) | merged.get("properties", {})
            merged = first | merged | {"properties": properties}
        branches.append(merged)
    return branches


def _item_schema(schema: object, root: Json) -> Json:
    return {"anyOf": [branch.get("items", {}) for branch in _list_branches(schema, root)]}


def _object_schema(value: Json, schema: object, root: Json) -> Json:
    branches = _list_branches(schema, root)
    mappings = [branch for branch in branches if "additionalProperties" in branch]
    shape = choose_object_schema(value, branches) or next(iter(mappings), {})
    return {"properties": {}, "required": []} | shape


def _child_schema(shape: Json, name: str) -> object:
    return shape["properties"].get(name, shape.get("additionalProperties"))
