"""Writes a model's JSON schema in the same way on every version of pydantic."""

import copy
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

_HOLD_ONE = ("items", "additionalProperties", "propertyNames", "contentSchema", "not")
_HOLD_LIST = ("anyOf", "oneOf", "allOf", "prefixItems")
_HOLD_NAMED = ("properties", "patternProperties", "$defs")


def tidy_schema(original: Schema) -> Schema:
    schema = copy.deepcopy(original)
    for part in list_subschemas(schema):
        _modernize(part)
        _lift_description(part)
    for parameter in schema.setdefault("properties", {}).values():
        if parameter.get("format") == "path":  # This format is pydantic's own.
            del parameter["format"]
    return schema


def unwrap_schema(schema: Schema) -> Schema:
    """Turn the schema of one parameter that has fields into the schema of those fields."""
    (parameter,) = schema["properties"].values()
    definitions = dict(schema["$defs"])
    reference = parameter["$ref"]
    inner = copy.deepcopy(definitions[reference.rpartition("/")[2]])
    parts = [part for each in definitions.values() for part in list_subschemas(each)]
    if not any(part.get("$ref") == reference for part in parts):
        del definitions[reference.rpartition("/")[2]]
    inner.pop("description", None)  # It would repeat the tool's.
    inner.setdefault("additionalProperties", False)
    return tidy_schema(inner | {"$defs": definitions} if definitions else inner)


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


def _lift_description(schema: Schema) -> None:
    """The words in `Optional[Annotated[...]]` are about the whole parameter."""
    match schema.get("anyOf"):
        case [{"description": _} as branch, {"type": "null"}] if "description" not in schema:
            schema["description"] = branch.pop("description")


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
