"""JSON schemas made plain for servers, and arguments brought back to what a schema expects."""

from collections.abc import Callable, Iterator
from typing import Any

from toolchat.wire.arguments import ArgumentsError, parse_json

Schema = dict[str, Any]
_NAMED_CHILDREN = ("properties", "patternProperties", "$defs", "definitions")
_CHILDREN = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not", "propertyNames")
_MOST_INLINED = 2000  # References that share references can double at each level.


def map_children(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """A copy with `change` applied to each direct subschema, and to nothing that is only data."""

    def apply(child: Any) -> Any:
        if isinstance(child, list):
            return [apply(each) for each in child]
        return change(child) if isinstance(child, dict) else child

    changed = {key: apply(value) if key in _CHILDREN else value for key, value in schema.items()}
    for key in _NAMED_CHILDREN:
        if isinstance(schema.get(key), dict):
            changed[key] = {name: apply(child) for name, child in schema[key].items()}
    return changed


def target(root: Schema, reference: str) -> Schema:
    found: Any = root if reference.startswith("#") else None
    for step in reference.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else {}


def simplify(root: Schema) -> Schema:
    """Inline references, which several servers refuse, except recursive ones. Drop titles, which only cost."""
    kept: dict[str, str] = {}
    inlined = 0

    def walk(schema: Schema, trail: tuple[str, ...]) -> Schema:
        nonlocal inlined
        schema = {k: v for k, v in schema.items() if k not in ("title", "$schema", "$defs", "definitions")}
        reference = schema.get("$ref")
        if isinstance(reference, str):
            if reference not in trail and inlined < _MOST_INLINED:
                inlined += 1
                del schema["$ref"]
                return walk(target(root, reference) | schema, (*trail, reference))
            name = reference.rpartition("/")[2].replace("#", "Root")
            unique = f"{name}{len(kept)}" if name in kept.values() else name
            schema["$ref"] = f"#/$defs/{kept.setdefault(reference, unique)}"
        if "discriminator" in schema and "oneOf" in schema:  # Its mapping names definitions that are gone.
            del schema["discriminator"]
        return map_children(schema, lambda child: walk(child, trail))

    plain, definitions = walk(root, ("#",)), dict[str, Schema]()
    while missing := [reference for reference, name in kept.items() if name not in definitions]:
        definitions[kept[missing[0]]] = walk(target(root, missing[0]), tuple(kept))
    return {"type": "object", "properties": {}} | plain | ({"$defs": definitions} if definitions else {})


def alternatives(schema: Any, root: Schema, depth: int = 0) -> Iterator[Schema]:
    """The branches of a union, with references followed."""
    if not isinstance(schema, dict) or depth > 8:
        yield {}
    elif "$ref" in schema:
        yield from alternatives(target(root, schema["$ref"]), root, depth + 1)
    elif branches := schema.get("anyOf") or schema.get("oneOf"):
        for branch in branches:
            yield from alternatives(branch, root, depth + 1)
    else:
        yield schema


def allows(branches: list[Schema], kind: str) -> bool:
    def one_allows(branch: Schema) -> bool:
        if "type" in branch:
            return kind in (branch["type"] if isinstance(branch["type"], list) else [branch["type"]])
        values = branch.get("enum", [branch["const"]] if "const" in branch else None)
        return values is None or kind != "null" or None in values

    return any(map(one_allows, branches))


def conform(value: Any, schema: Any, root: Schema) -> Any:
    """Undo what servers do to arguments: nulls in place of defaults, and objects sent as JSON strings."""
    if not isinstance(value, str | list | dict):
        return value
    branches = list(alternatives(schema, root))
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "[") and not allows(branches, "string"):
        try:
            value = parse_json(value)
        except ArgumentsError:
            return value
    if isinstance(value, list):
        items = [branch["items"] for branch in branches if "items" in branch]
        return [conform(each, {"anyOf": items}, root) for each in value] if items else value
    shapes = [branch for branch in branches if "properties" in branch]
    if not isinstance(value, dict) or not shapes:
        return value
    shape = max(shapes, key=lambda branch: _fit(value, branch["properties"]))
    conformed = {}
    for name, inner in value.items():
        child = shape["properties"].get(name, {})
        optional = name not in shape.get("required", ())
        if inner is not None or not optional or allows(list(alternatives(child, root)), "null"):
            conformed[name] = conform(inner, child, root)
    return conformed


def _fit(value: dict[str, Any], properties: Schema) -> tuple[int, int]:
    tags = sum(isinstance(p, dict) and p.get("const", ...) == value.get(name) for name, p in properties.items())
    return tags, len(value.keys() & properties.keys())
