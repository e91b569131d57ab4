"""Rewrites a recursive schema without `$ref`, for a server that refuses every reference."""

from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import add_remark, map_subschemas, omit, resolve_reference
from toolchat.dialects.schemas.identity_cache import cache_by_identity
from toolchat.util.text import to_json


@cache_by_identity
def remove_references(root: Json) -> Json:
    """Tell of the definitions in words. Calls are still checked against the whole schema."""
    schema = _replace_references(omit(root, "$defs"), root)
    return add_remark(schema, f"$defs: {to_json(root['$defs'])}")


def _replace_references(schema: Json, root: Json) -> Json:
    schema = map_subschemas(schema, lambda child: _replace_references(child, root))
    # Without their definitions, two branches may take the same value, which `oneOf` forbids.
    if "oneOf" in schema and "anyOf" not in schema:
        schema = omit(schema, "oneOf") | {"anyOf": schema["oneOf"]}
    reference = schema.get("$ref")
    if not isinstance(reference, str):
        return schema

    outline: Json = {}
    kind = resolve_reference(root, reference).get("type")
    if isinstance(kind, str):
        outline["type"] = kind
    if kind == "array":
        outline["items"] = {}
    return add_remark(outline | omit(schema, "$ref"), f"as defined at {reference}")
