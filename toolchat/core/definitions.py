"""Tells whether an MCP tool is still the one that the user agreed to."""

import hashlib
import json

from toolchat.core.tools import ToolSpec

# A digest of each part of a definition, under the part's name for the user.
Definition = dict[str, str]

_SERVER = "server"
# The user edits a declared tool as they do a plugin, so only its kind is held on to.
DECLARED: Definition = {_SERVER: "declared"}
# Icons and `_meta` are left out. They say nothing of what a tool does, and may differ each time.
_LISTED_PARTS = {
    "name": "name",
    "title": "title",
    "description": "description",
    "inputSchema": "input schema",
    "outputSchema": "output schema",
    "annotations": "annotations",
}


def describe_definition(spec: ToolSpec) -> Definition:
    """A plugin's is empty: its author edits it all day, and its code is protected or trusted."""
    if spec.declaration is not None:
        return DECLARED
    if spec.listed is None:
        return {}
    definition = {_SERVER: spec.server_identity}
    for key, part in _LISTED_PARTS.items():
        if spec.listed.get(key) is not None:
            text = json.dumps(spec.listed[key], sort_keys=True)
            definition[part] = hashlib.sha256(text.encode()).hexdigest()[:24]
    return definition


def list_changes(old: Definition, new: Definition) -> list[str]:
    """Name the parts that differ. If another server has taken the name, that says it all."""
    if old.get(_SERVER) != new.get(_SERVER):
        return [_SERVER]
    return [part for part in _LISTED_PARTS.values() if old.get(part) != new.get(part)]


def describe_change(old: Definition, new: Definition) -> str | None:
    """Say what has become of a tool, or return None if it is the same."""
    changes = list_changes(old, new)
    if not changes:
        return None
    if len(changes) == 1:
        return f"its {changes[0]} changed"
    return f"its {', '.join(changes[:-1])} and {changes[-1]} changed"
