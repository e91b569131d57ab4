"""Walks a folder as git sees it."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pathspec

from toolchat import Context

Ignores = list[tuple[Path, pathspec.GitIgnoreSpec]]


def walk(folder: Path, context: Context, depth: int = sys.maxsize) -> Iterator[Path]:
    above = [parent for parent in reversed(folder.parents) if parent.is_relative_to(context.workspace)]
    return _walk(folder, [each for parent in above for each in _ignores_in(parent)], depth)


def _walk(folder: Path, inherited: Ignores, depth: int) -> Iterator[Path]:
    ignores = inherited + _ignores_in(folder)
    entries = []
    with suppress(PermissionError):
        entries = sorted(folder.iterdir())
    for entry in entries:
        is_folder = entry.is_dir() and not entry.is_symlink()
        if entry.name != ".git" and not _is_ignored(entry, is_folder, ignores):
            yield entry
            if is_folder and depth > 1:
                yield from _walk(entry, ignores, depth - 1)


def _ignores_in(folder: Path) -> Ignores:
    with suppress(OSError, ValueError):
        lines = (folder / ".gitignore").read_text(encoding="utf-8-sig", errors="replace").splitlines()
        return [(folder, pathspec.GitIgnoreSpec.from_lines(lines))]
    return []


def _is_ignored(path: Path, is_folder: bool, ignores: Ignores) -> bool:
    """The nearest .gitignore with an opinion decides."""
    for base, spec in reversed(ignores):
        verdict = spec.check_file(path.relative_to(base).as_posix() + ("/" if is_folder else "")).include
        if verdict is not None:
            return verdict
    return False
