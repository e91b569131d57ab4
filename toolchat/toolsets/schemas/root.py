"""Makes the root of a schema one plain object. OpenAI and Anthropic refuse anything else."""

from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import (
    add_remark,
    allows_type,
    alternatives,
    list_constants,
    omit,
)
from toolchat.toolsets.schemas.mends import Mends
from toolchat.util.text import one_line, to_json

MAX_REMARK_CHARS = 2000

_COMBINING_KEYWORDS = ("anyOf", "oneOf", "allOf", "$ref")
_DESCRIBED_KEYWORDS = ("not", "enum", "const")


def flatten_root(root: Json, mends: Mends) -> Json:
    """Return an object that allows all that `root` does, and tells the rest in its description."""
    flat = root
    for keyword in _COMBINING_KEYWORDS:
        if keyword in root:
            mends.add("", f"merged the root's {keyword} into one object")
    if not root.keys().isdisjoint(_COMBINING_KEYWORDS):
        flat = _merge_branches(root)

    for keyword in _DESCRIBED_KEYWORDS:
        if keyword in flat:
            remark = one_line(f"{keyword}: {to_json(flat[keyword])}", MAX_REMARK_CHARS)
            flat = add_remark(omit(flat, keyword), remark)
            mends.add("", f"moved the root's {keyword} into the description")
    if flat["type"] != "object":
        mends.add("", 'narrowed the type to "object"')
    return flat | {"type": "object"}


def _merge_branches(root: Json) -> Json:
    # The root's own type is set aside, since it would hide that of a member of its allOf.
    branches = alternatives(omit(root, "type"), root)
    branches = [branch for branch in branches if allows_type([branch], "object")]
    if len(branches) == 1:
        return {"type": "object"} | branches[0]

    flat = omit(root, *_COMBINING_KEYWORDS, "required", "unevaluatedProperties")
    flat["properties"] = _merge_properties(branches)
    required = _list_always_required(branches)
    if required:
        flat["required"] = required

    forms = dict.fromkeys(_describe_form(branch, root) for branch in branches)
    remark = f"Give the arguments in one of these forms: {' or '.join(forms)}"
    return add_remark(flat, one_line(remark, MAX_REMARK_CHARS))


def _merge_properties(branches: list[Json]) -> Json:
    variants_by_name: dict[str, dict[str, Json | bool]] = {}
    for branch in branches:
        for name, schema in branch["properties"].items():
            if schema is not False:
                variants_by_name.setdefault(name, {})[to_json(schema)] = schema
    return {name: _unite(list(variants.values())) for name, variants in variants_by_name.items()}


def _unite(variants: list[Json | bool]) -> Json | bool:
    """Return a schema for a property that several branches have. Their tags become one enum."""
    if len(variants) == 1:
        return variants[0]
    tags = [_find_tag(variant) for variant in variants]
    if None in tags:
        return {"anyOf": variants}

    united: Json = {"type": "string", "enum": list(dict.fromkeys(tags))}
    descriptions = [each.get("description") for each in variants if isinstance(each, dict)]
    if any(descriptions):
        united["description"] = " / ".join(dict.fromkeys(filter(None, descriptions)))
    return united


def _find_tag(schema: Json | bool) -> str | None:
    """Return the one string that a property must be, if there is one."""
    if not isinstance(schema, dict):
        return None
    values = list_constants(schema)
    if len(values) == 1 and isinstance(values[0], str):
        return values[0]
    return None


def _list_always_required(branches: list[Json]) -> list[str]:
    if not branches:
        return []
    lists = [branch.get("required", []) for branch in branches]
    shared = set(lists[0]).intersection(*lists)
    return [name for name in lists[0] if name in shared]


def _describe_form(branch: Json, root: Json) -> str:
    """Write a branch as `{kind: "page", id, note?}`, without what is optional in all of them."""
    required = dict.fromkeys(branch.get("required", ()))
    parts = []
    for name in branch["properties"] | required:
        schema = branch["properties"].get(name, True)
        tag = _find_tag(schema)
        if tag is not None:
            parts.append(f"{name}: {to_json(tag)}")
        elif name in required:
            parts.append(name)
        elif name not in root["properties"] and schema is not False:
            parts.append(f"{name}?")
    return "{" + ", ".join(parts) + "}"
