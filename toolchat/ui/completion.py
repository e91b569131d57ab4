"""Completes `/command`, `/namespace.tool`, a tool's parameters, and `@path`."""

import os
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from toolchat.specs import ToolSpec

_MOST_ENTRIES = 5000


def completions(
    draft: str, before_cursor: str, commands: Iterable[str], tools: list[ToolSpec], workspace: Path
) -> list[str]:
    word = before_cursor.rpartition(" ")[2]
    if word.startswith("@"):
        return _paths(word[1:], workspace)
    if not draft.startswith("/"):
        return []
    if word == draft:
        names = [*(f"/{name} " for name in commands), *(f"/{spec.name} " for spec in tools)]
        return [name for name in names if name.startswith(word.lower()) or name.startswith(word)]
    spec = next((spec for spec in tools if draft.startswith(f"/{spec.name} ")), None)
    if spec is None or spec.custom:
        return []
    opening = "{" if word.startswith("{") or "{" not in draft else ""
    keys = (f'{opening}"{name}": ' for name in spec.parameters["properties"] if f'"{name}"' not in draft)
    expects_key = opening or before_cursor.removesuffix(word).rstrip().endswith((",", "{"))
    return [key for key in keys if key.startswith(word)] if expects_key else []


def _paths(typed: str, workspace: Path) -> list[str]:
    folder, slash, start = typed.rpartition("/")
    try:
        with os.scandir(workspace / folder) as entries:
            found = sorted((entry.name, entry.is_dir()) for entry in islice(entries, _MOST_ENTRIES))
    except (OSError, ValueError):
        return []
    wanted = (each for each in found if each[0].lower().startswith(start.lower()) and (start or each[0][0] != "."))
    paths = ((folder + slash + name, is_folder) for name, is_folder in wanted)
    return [f"@{path}/" if is_folder else f'@"{path}" ' if " " in path else f"@{path} " for path, is_folder in paths]
