"""The pieces of the tools: whole ones, then their fields, properties, definitions and keywords."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.foreign.tool_places import list_tools, name_tool
from toolchat.dialects.lenient import get_object
from toolchat.dialects.paths import JsonPath, find_at, list_objects_at
from toolchat.dialects.pieces.piece import Piece, make_field_pieces
from toolchat.dialects.schemas.walk import UNION_KEYWORDS, split_reference, walk

_SCHEMA_FIELDS = ("parameters", "input_schema")
_KEPT_TOOL_FIELDS = ("type", "name", "function", "custom", *_SCHEMA_FIELDS)
_DEFINITIONS = ("$defs", "definitions")
# Without these, what is left is no longer a schema of the same shape.
_KEPT_KEYWORDS = ("type", "properties", "items", "$ref", *UNION_KEYWORDS, *_DEFINITIONS)
_STRICT_KEYWORDS = ("required", "additionalProperties")
_OUTPUT_SCHEMAS = (
    ("response_format", "json_schema", "schema"),
    ("text", "format", "schema"),
    ("output_config", "format", "schema"),
    ("output_format", "schema"),
)


@dataclass(frozen=True)
class _Node:
    """A schema, or one inside it."""

    root: JsonPath
    path: JsonPath
    schema: Json
    depth: int


def list_whole_tools(body: Json) -> list[Piece]:
    pieces = []
    for path, entry in list_tools(body):
        name = name_tool(entry)
        pieces.append(Piece(f"the tool `{name}`", (path,), (name,)))
    return pieces


def list_tool_fields(body: Json) -> list[Piece]:
    pieces = []
    for path, fields in _list_definitions(body):
        keys = [key for key in fields if key not in _KEPT_TOOL_FIELDS]
        # Responses takes a tool without `strict` for a strict one.
        if fields.get("strict") is False and path[-1] != "function":
            keys.remove("strict")
        pieces += make_field_pieces(path, keys, "field")
    return pieces


def measure_depth(body: Json) -> int:
    """Count the levels of the deepest schema."""
    return max((node.depth + 1 for node in _list_nodes(body)), default=0)


def list_members(body: Json, depth: int) -> list[Piece]:
    """List the properties, each with its place in `required`, and the branches at one depth."""
    pieces = []
    for node in _list_nodes(body):
        if node.depth != depth:
            continue
        for name, schema in get_object(node.schema, "properties").items():
            paths = ((*node.path, "properties", name), *_find_required(node, name))
            refers_to = _find_definitions(node, schema)
            pieces.append(Piece(f"the property `{name}`", paths, (name,), refers_to=refers_to))
        for keyword in UNION_KEYWORDS:
            for path, schema in list_objects_at(body, (*node.path, keyword)):
                label = f"this branch of `{keyword}`"
                pieces.append(Piece(label, (path,), refers_to=_find_definitions(node, schema)))
    return pieces


def list_unused_definitions(body: Json) -> list[Piece]:
    """List the definitions that nothing in use refers to, each with those that refer to it."""
    pieces = []
    for root in _list_roots(body):
        schema = find_at(body, root)
        users: dict[JsonPath, set[JsonPath]] = {
            (keyword, name): set()
            for keyword in _DEFINITIONS
            for name in get_object(schema, keyword)
        }
        for node in walk((), schema):
            target = _read_reference(node.schema)[:2]
            if target in users:
                users[target].add(node.path[:2] if node.path[:2] in users else ())
        for definition in users:
            all_users = _follow_users(definition, users)
            if () not in all_users:
                name = str(definition[1])
                paths = tuple((*root, *each) for each in all_users)
                pieces.append(Piece(f"the definition `{name}`", paths, (name,)))
    return pieces


def list_keywords(body: Json) -> list[Piece]:
    pieces = []
    for node in _list_nodes(body):
        kept: tuple[str, ...] = _KEPT_KEYWORDS
        if find_at(body, (*node.root[:-1], "strict")) is True:
            kept += _STRICT_KEYWORDS
        keys = [key for key in node.schema if key not in kept]
        pieces += make_field_pieces(node.path, keys, "keyword")
    return pieces


def list_nested_properties(body: Json) -> list[Piece]:
    """List what the tools' schemas say below their top level, for a prompt that has them all."""
    depths = range(1, measure_depth(body))
    deferred = [path for path, entry in list_tools(body) if entry.get("defer_loading")]
    return [
        piece
        for depth in depths
        for piece in list_members(body, depth)
        if piece.paths[0][0] == "tools"
        and piece.paths[0][-2] == "properties"
        and not any(piece.paths[0][: len(path)] == path for path in deferred)
    ]


def _list_definitions(body: Json) -> Iterator[tuple[JsonPath, Json]]:
    """List each object that holds a tool's fields, however it is wrapped."""
    for tool, _ in list_tools(body):
        for wrapping in (("tool", "definition"), ("definition",), ()):
            if isinstance(find_at(body, (*tool, *wrapping)), dict):
                tool += wrapping
                break
        if find_at(body, (*tool, "reference")) or find_at(body, (*tool, "tool")):
            continue
        for path in (tool, (*tool, "function"), (*tool, "custom")):
            fields = find_at(body, path)
            if isinstance(fields, dict):
                yield path, fields


def _list_roots(body: Json) -> list[JsonPath]:
    roots = [(*path, key) for path, _ in _list_definitions(body) for key in _SCHEMA_FIELDS]
    return [root for root in (*roots, *_OUTPUT_SCHEMAS) if isinstance(find_at(body, root), dict)]


def _list_nodes(body: Json) -> Iterator[_Node]:
    for root in _list_roots(body):
        for path, schema, depth in walk(root, find_at(body, root)):
            yield _Node(root, path, schema, depth)


def _find_required(node: _Node, name: str) -> list[JsonPath]:
    required = node.schema.get("required")
    if not isinstance(required, list):
        return []
    return [(*node.path, "required", at) for at, each in enumerate(required) if each == name]


def _find_definitions(node: _Node, member: Any) -> tuple[JsonPath, ...]:
    if any("$ref" in inner.schema for inner in walk((), member)):
        return tuple((*node.root, keyword) for keyword in _DEFINITIONS)
    return ()


def _read_reference(schema: Json) -> JsonPath:
    """Return the path that a schema refers to within its root. With none, that is the root."""
    reference = schema.get("$ref")
    if not isinstance(reference, str) or not reference.startswith("#/"):
        return ()
    return tuple(split_reference(reference))


def _follow_users(definition: JsonPath, users: dict[JsonPath, set[JsonPath]]) -> list[JsonPath]:
    """List a definition and all that leads to it. An empty path stands for the schema itself."""
    found = [definition]
    seen = {definition}
    for each in found:
        new = users.get(each, set()) - seen
        seen |= new
        found += new
    return found
