"""Completes `/command`, `/namespace.tool`, a tool's parameters, and `@path`."""

import os
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from toolchat.core.tools import ToolSpec

MAX_FOLDER_ENTRIES = 5000


def last_word(text: str) -> str:
    return text.rpartition(" ")[2]


def complete_command(
    first_line: str,
    before_cursor: str,
    commands: Iterable[str],
    tools: Sequence[ToolSpec],
) -> list[str]:
    """List what the word before the cursor could become, in a draft that starts with a slash."""
    word = last_word(before_cursor)
    if word == first_line:
        names = [*commands, *(spec.name for spec in tools)]
        lines = [f"/{name} " for name in names]
        return [line for line in lines if line.startswith((word, word.lower()))]

    for spec in tools:
        if first_line.startswith(f"/{spec.name} ") and not spec.custom:
            return _complete_parameter(spec, first_line, before_cursor)
    return []


def _complete_parameter(spec: ToolSpec, first_line: str, before_cursor: str) -> list[str]:
    word = last_word(before_cursor)
    opens_object = word.startswith("{") or "{" not in first_line
    follows_separator = before_cursor.removesuffix(word).rstrip().endswith((",", "{"))
    if not opens_object and not follows_separator:
        return []

    opening = "{" if opens_object else ""
    missing = [name for name in spec.parameters["properties"] if f'"{name}"' not in first_line]
    keys = [f'{opening}"{name}": ' for name in missing]
    return [key for key in keys if key.startswith(word)]


def complete_path(word: str, workspace: Path) -> list[str]:
    """List what a word that starts with `@` could become. This blocks on the disk."""
    folder, slash, start = word.removeprefix("@").rpartition("/")
    try:
        with os.scandir(workspace / folder) as entries:
            first_entries = islice(entries, MAX_FOLDER_ENTRIES)
            listing = sorted((entry.name, entry.is_dir()) for entry in first_entries)
    except (OSError, ValueError):
        return []

    completions = []
    for name, is_folder in listing:
        is_hidden = name.startswith(".") and not start
        if name.lower().startswith(start.lower()) and not is_hidden:
            completions.append(_write_mention(folder + slash + name, is_folder))
    return completions


def _write_mention(path: str, is_folder: bool) -> str:
    if is_folder:
        return f"@{path}/"
    if " " in path:
        return f'@"{path}" '
    return f"@{path} "
