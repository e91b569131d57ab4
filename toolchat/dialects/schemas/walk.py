"""Goes through a schema that another program has sent, however faulty it is."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from toolchat.core.tools import Json
from toolchat.dialects.lenient import as_object
from toolchat.dialects.paths import JsonPath
from toolchat.dialects.schemas.basics import (
    NAMED_SCHEMAS_KEYWORDS,
    SCHEMA_KEYWORDS,
    SCHEMA_LIST_KEYWORDS,
    split_pointer,
)

NAMED_KEYWORDS = (*NAMED_SCHEMAS_KEYWORDS, "definitions")
UNION_KEYWORDS = ("anyOf", "oneOf", "allOf")


class Subschema(NamedTuple):
    path: JsonPath
    schema: Json
    depth: int


def walk(path: JsonPath, schema: Any, depth: int = 0) -> Iterator[Subschema]:
    """Yield a schema and those within it. This follows no reference."""
    if not isinstance(schema, dict):
        return
    yield Subschema(path, schema, depth)
    for keyword, value in schema.items():
        if keyword in NAMED_KEYWORDS:
            for name, child in as_object(value).items():
                yield from walk((*path, keyword, name), child, depth + 1)
        elif keyword in (*SCHEMA_LIST_KEYWORDS, "items") and isinstance(value, list):
            for index, child in enumerate(value):
                yield from walk((*path, keyword, index), child, depth + 1)
        elif keyword in SCHEMA_KEYWORDS:
            yield from walk((*path, keyword), value, depth + 1)


def split_reference(reference: str) -> list[str]:
    """List the steps of a `$ref` within its own schema, which is written as a part of a URI."""
    return split_pointer(unquote(reference))
