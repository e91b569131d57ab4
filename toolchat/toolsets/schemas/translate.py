"""Translates a schema of any draft into 2020-12, and keeps its meaning."""

import re
from collections import deque
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import omit
from toolchat.toolsets.schemas.drafts import upgrade, upgrade_nullable
from toolchat.toolsets.schemas.keywords import keep_valid_keywords
from toolchat.toolsets.schemas.mends import Mends, map_places
from toolchat.toolsets.schemas.references import REFERENCE_KEYWORDS, Document, Scope, Target
from toolchat.util.text import one_line

# Dynamic references can give one definition a meaning for each way of reaching it.
MAX_DEFINITIONS = 5000

_EARLY_DRAFT = re.compile(r"draft-0[3-7]")
# Once every reference has been followed, nothing needs these.
_ADDRESSING_KEYWORDS = (
    *REFERENCE_KEYWORDS,
    "$schema",
    "$vocabulary",
    "$id",
    "$anchor",
    "$dynamicAnchor",
    "$recursiveAnchor",
    "$defs",
    "definitions",
)
_KEPT_BESIDE_REF = ("description", "default", "examples", "nullable")


def translate(root: Json, mends: Mends) -> Json:
    """Return a valid schema, in which every reference has the form `#/$defs/Name`."""
    return _Translator(root, mends).translate_root()


class _Translator:
    def __init__(self, root: Json, mends: Mends) -> None:
        self._root = root
        self._mends = mends
        # Up to draft-07, a `$ref` stands for the whole of its schema.
        self._ignores_ref_siblings = bool(_EARLY_DRAFT.search(str(root.get("$schema"))))
        self._document = Document(root, ignores_ref_siblings=self._ignores_ref_siblings)
        self._definitions: dict[str, Json] = {}
        self._names: dict[tuple[int, Scope], str] = {}
        self._pending: deque[tuple[str, Json | bool, Scope]] = deque()
        self._unfollowed_count = 0

    def translate_root(self) -> Json:
        translated = self._translate_object(self._root, "", frozenset())
        while self._pending:
            name, schema, scope = self._pending.popleft()
            if isinstance(schema, dict):
                self._definitions[name] = self._translate_object(schema, name, scope)
            elif not schema:
                self._definitions[name] = {"not": {}}
        if self._definitions:
            translated["$defs"] = self._definitions
        return translated

    def _translate(self, original: Any, place: str, scope: Scope) -> Json | bool:
        if isinstance(original, bool):
            return original
        if isinstance(original, dict):
            return self._translate_object(original, place, scope)
        if isinstance(original, str):
            self._mends.add(place, "read a word in place of a schema as its type")
            return keep_valid_keywords({"type": original}, place, self._mends)
        self._mends.add(place, "allowed any value, since it has no schema")
        return {}

    def _translate_object(self, original: Json, place: str, scope: Scope) -> Json:
        scope = self._document.enter(original, scope)
        schema = omit(original, *_ADDRESSING_KEYWORDS)
        if self._ignores_ref_siblings and isinstance(original.get("$ref"), str):
            schema = {key: value for key, value in schema.items() if key in _KEPT_BESIDE_REF}
        upgrade(schema, place, self._mends)
        schema = keep_valid_keywords(schema, place, self._mends)
        schema = self._translate_children(schema, place, scope)

        for keyword in REFERENCE_KEYWORDS:
            reference = self._follow(original, keyword, place, scope)
            if reference is None:
                continue
            if "$ref" in schema:
                schema["allOf"] = [*schema.get("allOf", ()), {"$ref": reference}]
            else:
                schema["$ref"] = reference
        return upgrade_nullable(schema, place, self._mends)

    def _translate_children(self, schema: Json, place: str, scope: Scope) -> Json:
        incomplete_keywords = set()

        def translate_child(child: Any, keyword: str, child_place: str) -> Json | bool:
            count_before = self._unfollowed_count
            translated = self._translate(child, child_place, scope)
            if self._unfollowed_count > count_before:
                incomplete_keywords.add(keyword)
            return translated

        schema = map_places(schema, place, translate_child)
        # What could not be followed matches every value, and these would then refuse good ones.
        if "oneOf" in incomplete_keywords:
            schema.setdefault("anyOf", schema.pop("oneOf"))
        return omit(schema, *incomplete_keywords & {"not", "if"})

    def _follow(self, original: Json, keyword: str, place: str, scope: Scope) -> str | None:
        """Return the new reference, or None if there is none or it cannot be followed."""
        if keyword not in original:
            return None
        if not isinstance(original[keyword], str):
            self._mends.add(place, f"dropped an invalid {keyword}")
            return None

        target = self._document.find(original, keyword, scope)
        if target is not None and len(self._definitions) < MAX_DEFINITIONS:
            return f"#/$defs/{self._define(target, scope)}"

        self._unfollowed_count += 1
        reference = one_line(original[keyword], 200)
        if target is not None:
            cause = f"the schema refers to more than {MAX_DEFINITIONS:,} definitions"
        elif reference.startswith("#"):
            cause = f"{reference} is not in the schema"
        else:
            cause = f"{reference} is outside the schema, and is never fetched"
        self._mends.add(place, f"allowed any value, since {cause}")
        self._mends.unfollowed.append(cause)
        return None

    def _define(self, target: Target, scope: Scope) -> str:
        """Return the name of a target's definition, which is translated later."""
        key = (id(target.schema), scope)
        if key not in self._names:
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", target.name)
            while name in self._definitions:
                name += str(len(self._definitions))
            self._names[key] = name
            self._definitions[name] = {}
            self._pending.append((name, target.schema, scope))
        return self._names[key]
