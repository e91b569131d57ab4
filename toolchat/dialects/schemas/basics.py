"""Reads JSON schemas, and makes them plain enough for every server."""

import json
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

from toolchat.core.tools import Json

# References that share references can double the schema at each level.
MAX_INLINED_REFERENCES = 2000
MAX_INLINED_CHARS = 200_000
MAX_INLINED_DEPTH = 16
MAX_UNION_DEPTH = 8
MAX_BRANCH_PAIRS = 64

# These keywords hold one schema, a list of schemas, and schemas by name.
SCHEMA_KEYWORDS = (
    "items",
    "contains",
    "unevaluatedItems",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "contentSchema",
    "not",
    "if",
    "then",
    "else",
)
SCHEMA_LIST_KEYWORDS = ("prefixItems", "anyOf", "oneOf", "allOf")
NAMED_SCHEMAS_KEYWORDS = ("properties", "patternProperties", "dependentSchemas", "$defs")

_DROPPED_KEYWORDS = ("title", "$schema", "$defs", "definitions")
_TYPES_BY_CLASS = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    str: "string",
    list: "array",
    dict: "object",
}


def resolve_reference(root: Json, reference: str) -> Json:
    """Return the schema that a `$ref` points at, or an empty one if it is not within `root`.

    This reads only plain pointers. Loading a tool rewrites every other reference as one.
    """
    if not reference.startswith("#"):
        return {}
    found = root
    for step in split_pointer(reference):
        child = found.get(step)
        if not isinstance(child, dict):
            return {}
        found = child
    return found


def split_pointer(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def unwrap(schema: object, root: Json) -> Iterator[Json]:
    """Yield a schema, and then each that it only refers to, wraps or makes nullable."""
    for _ in range(MAX_INLINED_DEPTH):
        if not isinstance(schema, dict):
            return
        yield schema
        match schema:
            case {"$ref": str(reference)}:
                schema = resolve_reference(root, reference)
            case {"allOf": [only]} | {"anyOf": [only, {"type": "null"}]}:
                schema = only
            case _:
                return


def find_item_schema(array: Json, index: int) -> object:
    """In a tuple, an item's schema depends on its position."""
    leading = array.get("prefixItems", ())
    if index < len(leading):
        return leading[index]
    return array.get("items", True)


def omit(schema: Json, *keywords: str) -> Json:
    return {key: value for key, value in schema.items() if key not in keywords}


def add_remark(schema: Json, remark: str) -> Json:
    """Tell the model in words of a constraint that is not sent."""
    return schema | {"description": f"{schema.get('description', '')} ({remark})".strip()}


def merge(base: Json, over: Json) -> Json:
    """Combine two schemas that both hold. Where they differ, `over` wins."""
    merged = base | over
    if "required" in base and "required" in over:
        merged["required"] = list(dict.fromkeys(base["required"] + over["required"]))
    if "properties" in base and "properties" in over:
        properties = base["properties"] | over["properties"]
        for name, earlier in base["properties"].items():
            later = properties[name]
            if later is True:
                properties[name] = earlier
            elif isinstance(earlier, dict) and isinstance(later, dict) and earlier is not later:
                properties[name] = merge(earlier, later)
        merged["properties"] = properties
    return merged


def alternatives(schema: object, root: Json) -> list[Json]:
    """List the branches of a union, each with all that holds for it. Any other schema is one."""
    return _BranchFinder(root).find(schema, depth=0)


class _BranchFinder:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._references_left = MAX_INLINED_REFERENCES

    def find(self, schema: object, depth: int) -> list[Json]:
        if not isinstance(schema, dict) or depth > MAX_UNION_DEPTH:
            return [{}]
        parts = list(schema.get("allOf", ()))
        if "$ref" in schema and self._references_left > 0:
            self._references_left -= 1
            parts.append(resolve_reference(self._root, schema["$ref"]))

        branches = [omit(schema, "$ref", "allOf", "anyOf", "oneOf")]
        for part in parts:
            branches = _combine(self.find(part, depth + 1), branches)
        for keyword in ("anyOf", "oneOf"):
            members = []
            for member in schema.get(keyword) or ():
                members += self.find(member, depth + 1)
            if members:
                branches = _combine(branches, members)
        return branches


def _combine(bases: list[Json], overs: list[Json]) -> list[Json]:
    """Pair the branches of two unions. Past a limit, each is paired only with the other's first."""
    if len(bases) * len(overs) <= MAX_BRANCH_PAIRS:
        return [merge(base, over) for base, over in product(bases, overs)]
    combined = [merge(base, overs[0]) for base in bases]
    return combined + [merge(bases[0], over) for over in overs[1:]]


def type_of(value: object) -> str:
    """Name the JSON type of a value."""
    if isinstance(value, float):
        return "integer" if value.is_integer() else "number"
    return _TYPES_BY_CLASS[type(value)]


def has_type(schema: Json, json_type: str) -> bool:
    """Say whether a schema's `type` names this one."""
    declared = schema.get("type")
    return declared == json_type or (isinstance(declared, list) and json_type in declared)


def list_types(schema: Json) -> list[str]:
    """List the types that a schema declares or plainly means. With none, it takes any."""
    declared = schema.get("type")
    if isinstance(declared, list):
        return declared
    if declared is not None:
        return [declared]

    constants = list_constants(schema)
    if constants:
        return list(dict.fromkeys(map(type_of, constants)))
    if "properties" in schema:
        return ["object"]
    if "items" in schema or "prefixItems" in schema:
        return ["array"]
    return []


def list_constants(schema: Json) -> list[Any]:
    """List the values that `const` or `enum` fix. With neither, there are none."""
    if "const" in schema:
        return [schema["const"]]
    return list(schema.get("enum", ()))


def allows_type(branches: list[Json], json_type: str) -> bool:
    """Say whether any of the branches that `alternatives` gave may take a value of this type."""
    if len(branches) == 1:  # This is asked of every value in a call, and few are of a union.
        return _branch_allows(branches[0], json_type)
    return any(_branch_allows(branch, json_type) for branch in branches)


def _branch_allows(branch: Json, json_type: str) -> bool:
    if json_type == "null" and branch.get("enum") and None not in branch["enum"]:
        return False
    types = list_types(branch)
    if json_type == "integer" and "number" in types:
        return True
    return not types or json_type in types


def simplify(root: Json) -> Json:
    """Inline references, which several servers refuse, and drop titles, which only cost tokens.

    A recursive reference cannot be inlined, so it is kept, with its definition in `$defs`.
    """
    inliner = _Inliner(root)
    schema = {"type": "object", "properties": {}} | inliner.inline(root, ancestors=("#",))
    definitions = inliner.define_kept_references()
    if definitions:
        schema["$defs"] = definitions
    return schema


class _Inliner:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._names_by_kept_reference: dict[str, str] = {}
        self._inlined_count = 0
        self._inlined_chars = 0

    def inline(self, original: Json, ancestors: tuple[str, ...]) -> Json:
        """Simplify one schema. `ancestors` are the references that are being inlined around it."""
        schema = omit(original, *_DROPPED_KEYWORDS)

        reference = schema.get("$ref")
        if isinstance(reference, str):
            if self._may_inline(reference, ancestors):
                target = resolve_reference(self._root, reference)
                self._inlined_count += 1
                self._inlined_chars += len(json.dumps(target))
                return self.inline(merge(target, omit(schema, "$ref")), (*ancestors, reference))
            schema["$ref"] = f"#/$defs/{self._keep(reference)}"

        # A discriminator's mapping names definitions that are gone.
        if "oneOf" in schema:
            schema.pop("discriminator", None)
        return map_subschemas(schema, lambda child: self.inline(child, ancestors))

    def _may_inline(self, reference: str, ancestors: tuple[str, ...]) -> bool:
        if reference in ancestors or len(ancestors) > MAX_INLINED_DEPTH:
            return False
        if self._inlined_count >= MAX_INLINED_REFERENCES:
            return False
        return self._inlined_chars < MAX_INLINED_CHARS

    def define_kept_references(self) -> dict[str, Json]:
        definitions: dict[str, Json] = {}
        # Writing one definition can keep further references.
        while (reference := self._find_undefined(definitions)) is not None:
            name = self._names_by_kept_reference[reference]
            ancestors = tuple(self._names_by_kept_reference)
            definitions[name] = self.inline(resolve_reference(self._root, reference), ancestors)
        return definitions

    def _find_undefined(self, definitions: dict[str, Json]) -> str | None:
        for reference, name in self._names_by_kept_reference.items():
            if name not in definitions:
                return reference
        return None

    def _keep(self, reference: str) -> str:
        """Return the name that a reference's definition will have in `$defs`."""
        names = self._names_by_kept_reference
        name = reference.rpartition("/")[2].replace("#", "Root")
        if name in names.values():
            name += str(len(names))
        return names.setdefault(reference, name)


def map_subschemas(schema: Json, change: Callable[[Json], Json]) -> Json:
    """Return a copy with `change` applied to each direct subschema, and to nothing that is data."""

    def apply(child: Any) -> Any:
        if isinstance(child, list):
            return [apply(item) for item in child]
        if isinstance(child, dict):
            return change(child)
        return child

    changed = dict(schema)
    for key, value in schema.items():
        if key in SCHEMA_KEYWORDS or key in SCHEMA_LIST_KEYWORDS:
            changed[key] = apply(value)
    for key in NAMED_SCHEMAS_KEYWORDS:
        if isinstance(schema.get(key), dict):
            changed[key] = {name: apply(child) for name, child in schema[key].items()}
    return changed
