"""Undoes what servers do to arguments: nulls in place of defaults, and objects sent as strings."""

from typing import Any, cast

from toolchat.core.tools import Json
from toolchat.dialects.arguments import ArgumentsError, parse_json
from toolchat.dialects.schemas import allows_type, alternatives


def conform_arguments(arguments: Json, schema: Json) -> Json:
    """Bring arguments back to what their tool's schema expects. They are not validated."""
    return cast(Json, _conform(arguments, schema, root=schema))


def _conform(value: Any, schema: object, root: Json) -> Any:
    if not isinstance(value, str | list | dict):
        return value
    branches = alternatives(schema, root)
    if isinstance(value, str):
        value = _decode_if_misplaced(value, branches)

    if isinstance(value, list):
        return _conform_list(value, branches, root)
    if isinstance(value, dict):
        return _conform_object(value, branches, root)
    return value


def _decode_if_misplaced(text: str, branches: list[Json]) -> Any:
    """Decode an object or a list that came as a string, where no string is allowed."""
    if not text.lstrip().startswith(("{", "[")) or allows_type(branches, "string"):
        return text
    try:
        return parse_json(text)
    except ArgumentsError:
        return text


def _conform_list(items: list[Any], branches: list[Json], root: Json) -> list[Any]:
    item_schemas = [branch["items"] for branch in branches if "items" in branch]
    if not item_schemas:
        return items
    return [_conform(item, {"anyOf": item_schemas}, root) for item in items]


def choose_object_schema(values: Json, branches: list[Json]) -> Json | None:
    """Return the branch of a union that fits an object best, among those that have properties."""
    object_schemas = [branch for branch in branches if "properties" in branch]
    if not object_schemas:
        return None
    return max(object_schemas, key=lambda branch: _rate_fit(values, branch["properties"]))


def _conform_object(values: Json, branches: list[Json], root: Json) -> Json:
    schema = choose_object_schema(values, branches)
    if schema is None:
        return values

    conformed = {}
    for name, value in values.items():
        child = schema["properties"].get(name, {})
        is_optional = name not in schema.get("required", ())
        # Strict mode has no optional properties, so the model writes null to leave one out.
        if value is None and is_optional and not allows_type(alternatives(child, root), "null"):
            continue
        conformed[name] = _conform(value, child, root)
    return conformed


def _rate_fit(values: Json, properties: Json) -> tuple[int, int]:
    """Rate a branch of a union: first by the constants that match, then by the names that do."""
    matching_constants = 0
    for name, schema in properties.items():
        if isinstance(schema, dict) and "const" in schema and schema["const"] == values.get(name):
            matching_constants += 1
    matching_names = len(values.keys() & properties.keys())
    return matching_constants, matching_names
