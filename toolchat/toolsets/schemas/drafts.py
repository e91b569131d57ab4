"""Rewrites the forms of earlier drafts, and of OpenAPI 3.0, in those of 2020-12.

Each is known by its shape, since a schema seldom names its draft and often mixes several.
Every function here changes a copy of one schema in place, and leaves its subschemas alone.
"""

from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import omit
from toolchat.toolsets.schemas.mends import Mends

_BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}
_ANNOTATIONS = ("description", "default", "examples")


def upgrade(schema: Json, place: str, mends: Mends) -> None:
    _upgrade_bounds(schema, place, mends)
    _upgrade_required(schema, place, mends)
    _upgrade_tuple(schema, place, mends)
    _upgrade_dependencies(schema, place, mends)
    _upgrade_draft_3(schema, place, mends)
    if isinstance(schema.get("id"), str):
        del schema["id"]
        mends.add(place, "dropped the draft-04 id")


def _upgrade_bounds(schema: Json, place: str, mends: Mends) -> None:
    for exclusive, inclusive in _BOUNDS.items():
        if not isinstance(schema.get(exclusive), bool):
            continue
        if schema.pop(exclusive) and inclusive in schema:
            schema[exclusive] = schema.pop(inclusive)
        mends.add(place, f"rewrote the draft-04 {exclusive}")


def _upgrade_required(schema: Json, place: str, mends: Mends) -> None:
    if isinstance(schema.get("required"), bool):
        del schema["required"]
        mends.add(place, "moved the draft-03 required to its object's list")

    properties = schema.get("properties")
    if not isinstance(properties, dict):
        return
    flagged = []
    for name, child in properties.items():
        if isinstance(child, dict) and child.get("required") is True:
            flagged.append(name)
    if flagged:
        listed = schema.get("required")
        schema["required"] = listed + flagged if isinstance(listed, list) else flagged


def _upgrade_tuple(schema: Json, place: str, mends: Mends) -> None:
    rest = schema.pop("additionalItems", None)
    if not isinstance(schema.get("items"), list):
        return
    positions = schema.pop("items")
    if positions:
        schema["prefixItems"] = positions
    if rest is not None:
        schema["items"] = rest
    mends.add(place, "rewrote the draft-07 tuple with prefixItems")


def _upgrade_dependencies(schema: Json, place: str, mends: Mends) -> None:
    if not isinstance(schema.get("dependencies"), dict):
        return
    names = {}
    schemas = {}
    for name, needed in schema.pop("dependencies").items():
        if isinstance(needed, str):
            names[name] = [needed]
        elif isinstance(needed, list):
            names[name] = needed
        else:
            schemas[name] = needed
    if names:
        schema["dependentRequired"] = names
    if schemas:
        schema["dependentSchemas"] = schemas
    mends.add(place, "rewrote the draft-07 dependencies")


def _upgrade_draft_3(schema: Json, place: str, mends: Mends) -> None:
    if "divisibleBy" in schema:
        schema["multipleOf"] = schema.pop("divisibleBy")
        mends.add(place, "rewrote the draft-03 divisibleBy")
    if isinstance(schema.get("extends"), dict | list) and "allOf" not in schema:
        bases = schema.pop("extends")
        schema["allOf"] = bases if isinstance(bases, list) else [bases]
        mends.add(place, "rewrote the draft-03 extends")

    types = schema.get("type")
    has_schemas = isinstance(types, list) and any(isinstance(each, dict) for each in types)
    if has_schemas and "anyOf" not in schema:
        schema["anyOf"] = schema.pop("type")
        mends.add(place, "rewrote the draft-03 union of types")


def upgrade_nullable(schema: Json, place: str, mends: Mends) -> Json:
    """Return the schema without OpenAPI's `nullable`. Its other keywords must be valid by now."""
    if schema.pop("nullable", None) is not True:
        return schema
    mends.add(place, "rewrote OpenAPI's nullable as the type null")

    is_composed = not schema.keys().isdisjoint(("$ref", "allOf", "anyOf", "oneOf", "const"))
    if is_composed:
        annotations = {key: schema[key] for key in _ANNOTATIONS if key in schema}
        return annotations | {"anyOf": [omit(schema, *_ANNOTATIONS), {"type": "null"}]}

    if "type" in schema:
        types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        schema["type"] = list(dict.fromkeys([*types, "null"]))
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema
