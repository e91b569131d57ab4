"""Walks a folder as git sees it."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pathspec


@dataclass(frozen=True)
class _IgnoreFile:
    """A `.gitignore`, whose patterns are relative to its folder."""

    folder: Path
    patterns: pathspec.GitIgnoreSpec


def walk(folder: Path, workspace: Path, depth: int = sys.maxsize) -> Iterator[Path]:
    """Yield what is below a folder, in order, less `.git` and what a `.gitignore` excludes."""
    inherited = []
    for parent in reversed(folder.parents):
        if parent.is_relative_to(workspace):
            inherited += _read_ignore_files(parent)
    return _walk(folder, inherited, depth)


def _walk(folder: Path, inherited: list[_IgnoreFile], depth: int) -> Iterator[Path]:
    ignore_files = inherited + _read_ignore_files(folder)
    try:
        entries = sorted(folder.iterdir())
    except PermissionError:
        return

    for entry in entries:
        # A link is not followed, since it may lead outside or round in a circle.
        is_folder = entry.is_dir() and not entry.is_symlink()
        if entry.name == ".git" or _is_ignored(entry, is_folder, ignore_files):
            continue
        yield entry
        if is_folder and depth > 1:
            yield from _walk(entry, ignore_files, depth - 1)


def _read_ignore_files(folder: Path) -> list[_IgnoreFile]:
    """Return the folder's own `.gitignore`, or nothing if it has none that can be read."""
    try:
        text = (folder / ".gitignore").read_text(encoding="utf-8-sig", errors="replace")
        return [_IgnoreFile(folder, pathspec.GitIgnoreSpec.from_lines(text.splitlines()))]
    except (OSError, ValueError):
        return []


def _is_ignored(path: Path, is_folder: bool, ignore_files: list[_IgnoreFile]) -> bool:
    """The nearest `.gitignore` that has a pattern for the path decides."""
    for ignore_file in reversed(ignore_files):
        name = path.relative_to(ignore_file.folder).as_posix()
        if is_folder:
            name += "/"
        is_ignored = ignore_file.patterns.check_file(name).include
        if is_ignored is not None:
            return is_ignored
    return False
