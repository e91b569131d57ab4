"""Recognises a call that repeats another."""

import hashlib
import json
import os
from collections.abc import Iterator
from itertools import islice

from toolchat.core.hints import find_believed_effect
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ValidatedCall
from toolchat.sdk.exact_json import map_written, spell_one_way, write_json

# To look through a larger folder could cost more than to read it again.
MAX_STAMPED_ENTRIES = 2000


def can_be_repeat(spec: ToolSpec) -> bool:
    """An MCP tool's read never is, since nothing here shows whether what it reads has changed."""
    is_remote_read = spec.listed is not None and find_believed_effect(spec) == "read"
    return not spec.repeatable and not is_remote_read


def is_harmful_twice(spec: ToolSpec) -> bool:
    """Tell whether a repeat has to ask, even though another change has run in between."""
    if spec.is_hinted_idempotent and spec.effect_source != "declared":
        return False
    return find_believed_effect(spec) == "irreversible"


def fingerprint_of(call: ValidatedCall) -> str:
    """Return a short text that is equal for calls that repeat each other. This blocks."""
    values = map_written(call.values, spell_one_way)
    identity = f"{call.spec.name} {write_json(values, sort_keys=True)}"
    if call.spec.effect == "read":  # It is a repeat only while its files stay as they were.
        identity += "".join(map(_stamp, call.resources.paths))
    return hashlib.sha256(identity.encode()).hexdigest()[:24]


def _stamp(path: str) -> str:
    """Describe a file, or all that is in a folder, by a text that any change alters."""
    entries = list(islice(_list_entries(path), MAX_STAMPED_ENTRIES + 1))
    if len(entries) > MAX_STAMPED_ENTRIES:
        return os.urandom(12).hex()
    return json.dumps([_read_status(entry) for entry in sorted(entries)])


def _list_entries(path: str) -> Iterator[str]:
    yield path
    for folder, subfolders, files in os.walk(path):
        if ".git" in subfolders:
            subfolders.remove(".git")
        for name in (*subfolders, *files):
            yield f"{folder}/{name}"


def _read_status(path: str) -> tuple[int, ...]:
    try:
        status = os.lstat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
