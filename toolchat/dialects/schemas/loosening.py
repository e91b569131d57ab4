"""Moves a schema's constraints into its descriptions, for a server that refuses one of them."""

from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import add_remark, list_types, map_subschemas, omit
from toolchat.dialects.schemas.identity_cache import cache_by_identity
from toolchat.util.text import to_json

# Servers that compile a schema into a grammar each lack some of these, or some of their values.
_CONSTRAINTS = (
    "enum",
    "const",
    "pattern",
    "format",
    "minLength",
    "maxLength",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minItems",
    "maxItems",
    "uniqueItems",
    "contains",
    "minContains",
    "maxContains",
    "minProperties",
    "maxProperties",
    "propertyNames",
    "dependentRequired",
    "dependentSchemas",
    "not",
    "if",
    "then",
    "else",
)


@cache_by_identity
def loosen(root: Json) -> Json:
    """Keep the names, types and nesting. Calls are still checked against the whole schema."""
    return _loosen(root)


def _loosen(schema: Json) -> Json:
    # Without their constraints, two branches may take the same value, which `oneOf` forbids.
    if "oneOf" in schema and "anyOf" not in schema:
        schema = omit(schema, "oneOf") | {"anyOf": schema["oneOf"]}

    moved = [keyword for keyword in _CONSTRAINTS if keyword in schema]
    if not moved:
        return map_subschemas(schema, _loosen)

    loose = omit(schema, *moved)
    types = list_types(schema)
    if len(types) == 1:  # An enum may have been all that told the type.
        loose.setdefault("type", types[0])
    remark = ", ".join(f"{keyword}: {to_json(schema[keyword])}" for keyword in moved)
    return map_subschemas(add_remark(loose, remark), _loosen)
