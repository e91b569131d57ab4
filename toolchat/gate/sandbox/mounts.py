"""Writes bubblewrap's options for each kind of mount."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path


def outermost(places: Iterable[Path]) -> list[Path]:
    """Leave out each place that is inside another."""
    kept: list[Path] = []
    # In this order, what is inside a folder comes right after the folder.
    for place in sorted(set(places)):
        if not kept or not place.is_relative_to(kept[-1]):
            kept.append(place)
    return kept


def resolve_existing(places: Iterable[Path]) -> list[Path]:
    """Follow links, and leave out what is missing or out of this user's reach."""
    return [place.resolve() for place in places if os.access(place, os.F_OK)]


def pin(places: Iterable[Path], workspace: Path) -> list[str]:
    """Keep the folders above these places from being renamed, or swapped for a copy.

    A mount point cannot be renamed, even if another mount covers it. The workspace's mount must
    cover these, or no file could be renamed from one of the folders into another.
    """
    folders: set[Path] = set()
    for place in places:
        if place.is_relative_to(workspace):
            folders.update(place.relative_to(workspace).parents[:-1])
    words = []
    for folder in sorted(folders, reverse=True):  # Each comes before the folder above it.
        words += ["--tmpfs", str(workspace / folder)]
    return words


def empty(folders: Iterable[Path]) -> list[str]:
    words = []
    for folder in folders:
        words += ["--tmpfs", str(folder)]
    return words


def reveal(places: Sequence[Path], emptied: Sequence[Path]) -> list[str]:
    """Bring places back, read-only. A link stays a link, so that each file has one path to hide."""

    def is_gone(place: Path) -> bool:
        return any(place.is_relative_to(folder) for folder in emptied)

    targets = outermost(filter(is_gone, resolve_existing(places)))
    existing = [place for place in places if os.access(place, os.F_OK) and is_gone(place)]
    words = read_only(targets)
    for place in outermost([*targets, *existing]):
        if place not in targets:
            words += ["--symlink", str(place.resolve()), str(place)]
    return words


def read_only(places: Iterable[Path]) -> list[str]:
    return replace({place: place for place in sorted(places)})


def replace(stand_ins: Mapping[Path, Path]) -> list[str]:
    """Show another file or folder, read-only, in the place of each."""
    words = []
    for place, stand_in in stand_ins.items():
        words += ["--ro-bind", str(stand_in), str(place)]
    return words


def hide(places: Iterable[Path]) -> list[str]:
    words = []
    for place in places:
        if place.is_dir():
            words += ["--tmpfs", str(place), "--remount-ro", str(place)]
        else:
            words += ["--ro-bind", os.devnull, str(place)]
    return words
