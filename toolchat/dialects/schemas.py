"""Reads JSON schemas, and makes them plain enough for every server."""

from collections.abc import Callable
from typing import Any

from toolchat.core.tools import Json

# References that share references can double the schema at each level.
MAX_INLINED_REFERENCES = 2000
MAX_UNION_DEPTH = 8

_SCHEMA_KEYWORDS = (
    "items",
    "prefixItems",
    "additionalProperties",
    "anyOf",
    "oneOf",
    "allOf",
    "not",
    "propertyNames",
)
_NAMED_SCHEMAS_KEYWORDS = ("properties", "patternProperties")
_DROPPED_KEYWORDS = ("title", "$schema", "$defs", "definitions")


def resolve_reference(root: Json, reference: str) -> Json:
    """Return the schema that a `$ref` points at, or an empty one if it is not within `root`."""
    if not reference.startswith("#"):
        return {}
    found = root
    for step in reference.split("/")[1:]:
        child = found.get(step.replace("~1", "/").replace("~0", "~"))
        if not isinstance(child, dict):
            return {}
        found = child
    return found


def alternatives(schema: object, root: Json) -> list[Json]:
    """List the branches of a union, with references followed. Any other schema is one branch."""
    return _list_branches(schema, root, depth=0)


def _list_branches(schema: object, root: Json, depth: int) -> list[Json]:
    if not isinstance(schema, dict) or depth > MAX_UNION_DEPTH:
        return [{}]
    if "$ref" in schema:
        return _list_branches(resolve_reference(root, schema["$ref"]), root, depth + 1)
    union = schema.get("anyOf") or schema.get("oneOf")
    if not union:
        return [schema]

    branches = []
    for member in union:
        branches += _list_branches(member, root, depth + 1)
    return branches


def allows_type(branches: list[Json], json_type: str) -> bool:
    """Say whether any of the branches that `alternatives` gave may take a value of this type."""
    return any(_branch_allows(branch, json_type) for branch in branches)


def _branch_allows(branch: Json, json_type: str) -> bool:
    if "type" in branch:
        declared = branch["type"]
        if isinstance(declared, list):
            return json_type in declared
        return bool(declared == json_type)

    # A branch with no type is taken to allow all of them, but its values can rule out null.
    if json_type != "null":
        return True
    if "enum" in branch:
        return branch["enum"] is None or None in branch["enum"]
    return branch.get("const") is None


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

    def inline(self, original: Json, ancestors: tuple[str, ...]) -> Json:
        """Simplify one schema. `ancestors` are the references that are being inlined around it."""
        schema = {key: value for key, value in original.items() if key not in _DROPPED_KEYWORDS}

        reference = schema.get("$ref")
        if isinstance(reference, str):
            if reference not in ancestors and self._inlined_count < MAX_INLINED_REFERENCES:
                self._inlined_count += 1
                del schema["$ref"]
                merged = resolve_reference(self._root, reference) | schema
                return self.inline(merged, (*ancestors, reference))
            schema["$ref"] = f"#/$defs/{self._keep(reference)}"

        # A discriminator's mapping names definitions that are gone.
        if "oneOf" in schema:
            schema.pop("discriminator", None)
        return _map_subschemas(schema, lambda child: self.inline(child, ancestors))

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


def _map_subschemas(schema: Json, change: Callable[[Json], Json]) -> Json:
    """Return a copy with `change` applied to each direct subschema, and to nothing that is data."""

    def apply(child: Any) -> Any:
        if isinstance(child, list):
            return [apply(item) for item in child]
        if isinstance(child, dict):
            return change(child)
        return child

    changed = dict(schema)
    for key, value in schema.items():
        if key in _SCHEMA_KEYWORDS:
            changed[key] = apply(value)
    for key in _NAMED_SCHEMAS_KEYWORDS:
        if isinstance(schema.get(key), dict):
            changed[key] = {name: apply(child) for name, child in schema[key].items()}
    return changed
