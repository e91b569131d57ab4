"""Writes a model's JSON schema in the same way on every version of pydantic."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

_HOLD_ONE = ("items", "additionalProperties", "propertyNames", "contentSchema", "not")
_HOLD_LIST = ("anyOf", "oneOf", "allOf", "prefixItems")
_HOLD_NAMED = ("properties", "patternProperties", "$defs")


def write_schema(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema()
    for part in list_subschemas(schema):
        _modernize(part)
    for parameter in schema["properties"].values():
        if parameter.get("format") == "path":  # This format is pydantic's own.
            del parameter["format"]
    return schema


def list_subschemas(schema: object) -> Iterator[Schema]:
    """Yield a schema and all that it holds. Defaults and examples are data, and are left out."""
    if not isinstance(schema, dict):
        return
    yield schema
    parts = [schema.get(keyword) for keyword in _HOLD_ONE]
    for keyword in _HOLD_LIST:
        parts += schema.get(keyword, ())
    for keyword in _HOLD_NAMED:
        parts += schema.get(keyword, {}).values()
    for part in parts:
        yield from list_subschemas(part)


def _modernize(schema: Schema) -> None:
    # Before 2.9, a reference with a description or default is wrapped, which strict mode refuses.
    match schema.get("allOf"):
        case [{"$ref": reference, **others}] if not others:
            del schema["allOf"]
            schema["$ref"] = reference
    if "const" in schema and schema.get("enum") == [schema["const"]]:
        del schema["enum"]
    is_mapping = schema.get("type") == "object" and "properties" not in schema
    if is_mapping and "patternProperties" not in schema:
        schema.setdefault("additionalProperties", True)
