"""Gives a parameter such as `filter[id]` a name that every server takes, and reads it back."""

import re
import zlib

from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import add_remark
from toolchat.dialects.schemas.identity_cache import cache_by_identity

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_ODD_CHARS = re.compile(r"[^A-Za-z0-9_.-]+")
_MAX_STEM_CHARS = 55


@cache_by_identity
def find_aliases(schema: Json) -> dict[str, str]:
    """Return an alias for each odd name at the top of a schema. Servers check no deeper."""
    properties = schema.get("properties")
    if not isinstance(properties, dict):
        return {}
    aliases: dict[str, str] = {}
    taken = set(properties)
    for name in properties:
        if _PLAIN_NAME.fullmatch(name):
            continue
        alias = _make_alias(name)
        if alias not in taken:
            aliases[name] = alias
            taken.add(alias)
    return aliases


def _make_alias(name: str) -> str:
    # The checksum keeps similar names apart, and no caller means such a key as it is.
    stem = _ODD_CHARS.sub("_", name).strip("_")[:_MAX_STEM_CHARS]
    return f"{stem}_{zlib.crc32(name.encode(errors='replace')):08x}"


@cache_by_identity
def apply_aliases(schema: Json) -> Json:
    aliases = find_aliases(schema)
    properties = {}
    for name, child in schema["properties"].items():
        if name in aliases and isinstance(child, dict):
            child = add_remark(child, f"this is {name}")
        properties[aliases.get(name, name)] = child
    renamed = schema | {"properties": properties}
    if "required" in schema:
        renamed["required"] = [aliases.get(name, name) for name in schema["required"]]
    return renamed
