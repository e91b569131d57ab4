"""Finds what a reference means, within one document. Nothing is ever fetched.

The `referencing` library needs a schema that is valid in one known draft, which many are not.
"""

from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urljoin

from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import NAMED_SCHEMAS_KEYWORDS

REFERENCE_KEYWORDS = ("$ref", "$dynamicRef", "$recursiveRef")

_DATA_KEYWORDS = ("const", "enum", "default", "examples", "example")
_NAMING_KEYWORDS = (*NAMED_SCHEMAS_KEYWORDS, "definitions", "dependencies")

# This has each dynamic anchor, with the address of the outermost resource that defines it.
Scope = frozenset[tuple[str, str]]


@dataclass(frozen=True)
class Target:
    schema: Json | bool
    name: str


class Document:
    """A schema's resources and anchors, by their addresses."""

    def __init__(self, root: Json, *, ignores_ref_siblings: bool) -> None:
        self._ignores_ref_siblings = ignores_ref_siblings
        self._resources: dict[str, Json] = {"": root}
        self._anchors: dict[tuple[str, str], Json] = {}
        self._dynamic_anchors: dict[str, dict[str, Json]] = {}
        self._bases_by_identity: dict[int, str] = {}
        self._index(root, base="")

    def enter(self, schema: Json, scope: Scope) -> Scope:
        """Return the dynamic scope within a schema."""
        base = self._base_of(schema)
        bound = dict(scope)
        for name in self._dynamic_anchors.get(base, ()):
            bound.setdefault(name, base)
        return frozenset(bound.items())

    def find(self, schema: Json, keyword: str, scope: Scope) -> Target | None:
        """Follow one of a schema's references. Return None if it leads to no schema in here."""
        relative, _, fragment = schema[keyword].partition("#")
        address = _join(self._base_of(schema), relative)
        fragment = unquote(fragment)

        is_dynamic = keyword != "$ref" and fragment in self._dynamic_anchors.get(address, ())
        if is_dynamic:
            outermost = dict(scope).get(fragment, address)
            found: Any = self._dynamic_anchors[outermost][fragment]
        elif fragment and not fragment.startswith("/"):
            found = self._anchors.get((address, fragment))
        else:
            found = _follow_pointer(self._resources.get(address), fragment)
        if not isinstance(found, dict | bool):
            return None
        return Target(found, name=(fragment or relative).rpartition("/")[2] or "Root")

    def _base_of(self, schema: Json) -> str:
        return self._bases_by_identity.get(id(schema), "")

    def _index(self, value: object, base: str) -> None:
        """Unknown keywords are searched too, since OpenAPI keeps schemas under `components`."""
        if isinstance(value, list):
            for item in value:
                self._index(item, base)
        if not isinstance(value, dict):
            return
        base = self._register(value, base)
        for keyword, child in value.items():
            if keyword in _NAMING_KEYWORDS and isinstance(child, dict):
                self._index(list(child.values()), base)
            elif keyword not in _DATA_KEYWORDS:
                self._index(child, base)

    def _register(self, schema: Json, base: str) -> str:
        """Note the names that a schema gives itself, and return its base address."""
        identifier = schema.get("$id", schema.get("id"))
        is_ignored = self._ignores_ref_siblings and "$ref" in schema
        if isinstance(identifier, str) and not is_ignored:
            relative, _, anchor = identifier.partition("#")
            base = _join(base, relative)
            self._resources.setdefault(base, schema)
            if anchor:
                self._anchors[base, anchor] = schema
        self._bases_by_identity[id(schema)] = base

        for keyword in ("$anchor", "$dynamicAnchor"):
            if isinstance(schema.get(keyword), str):
                self._anchors[base, schema[keyword]] = schema
        if isinstance(schema.get("$dynamicAnchor"), str):
            self._dynamic_anchors.setdefault(base, {})[schema["$dynamicAnchor"]] = schema
        if schema.get("$recursiveAnchor") is True:  # It is a dynamic anchor with no name.
            self._dynamic_anchors.setdefault(base, {})[""] = schema
        return base


def _join(base: str, relative: str) -> str:
    if not relative:
        return base
    try:
        return urljoin(base, relative)
    except ValueError:
        return relative


def _follow_pointer(found: Any, pointer: str) -> Any:
    for step in pointer.split("/")[1:]:
        if isinstance(found, list):
            found = {str(index): item for index, item in enumerate(found)}
        if not isinstance(found, dict):
            return None
        found = found.get(step.replace("~1", "/").replace("~0", "~"))
    return found
