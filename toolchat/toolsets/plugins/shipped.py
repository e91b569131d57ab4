"""Describes the shipped plugins without a host, so that a chat with no call starts none.

`shipped.json` has what a host said of each plugin, beside a digest of the source that it read. The
file lies in the package, so it is as safe from a model as toolchat's code. A test keeps it current.
"""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

from toolchat.core.tools import ToolSpec
from toolchat.sdk.protocol import Loaded, from_plain
from toolchat.toolsets.plugins.folder import Plugin

RECORD_FILE = Path(__file__).with_name("shipped.json")


def read_record(plugin: Plugin) -> Loaded | None:
    """Return what a host would say of the plugin, or None if only a host can tell. This blocks."""
    if not plugin.folder.shipped:
        return None
    try:
        record = json.loads(RECORD_FILE.read_bytes())[plugin.name]
        if record["source"] != digest_source(plugin):
            return None
        loaded: Loaded = from_plain(Loaded, record["loaded"], plugin.name)
    except (OSError, ValueError, LookupError, TypeError):
        return None
    tools = [replace(tool, file=str(plugin.folder.path / tool.file)) for tool in loaded.tools]
    return replace(loaded, tools=tools)


def drop_wording(spec: ToolSpec) -> ToolSpec:
    """Leave out what another pydantic or Python may write otherwise for the same source.

    The gate judges by the rest, and the host checks the arguments by its own types.
    """
    return replace(spec, description="", returns="", parameters={}, schema_mends=[], file="")


def digest_source(plugin: Plugin) -> str:
    digest = hashlib.sha256()
    for stamp in plugin.stamp_files():
        # Git on Windows may have changed the ends of the lines.
        digest.update(stamp.path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
