"""Waits for a change to some files and folders, which need not exist yet."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

# A save can be several writes. They count as one change if they are this close together.
_QUIET_MILLISECONDS = 100
_MAX_DELAY_MILLISECONDS = 500
_RETRY_SECONDS = 1
_BYTECODE_FOLDER = "__pycache__"


@dataclass(frozen=True)
class _Plan:
    places: frozenset[Path]
    """These are the places that were asked for, and those that their links lead to."""
    above: frozenset[Path]
    """These folders hold the places, at any depth."""
    folders: frozenset[Path]
    """Each of these is watched without its subfolders, since one may be the home folder."""

    def concerns(self, changed: Path) -> bool:
        if changed.name == _BYTECODE_FOLDER:
            return False
        lineage = {changed, *changed.parents}
        return changed in self.above or not lineage.isdisjoint(self.places)


@asynccontextmanager
async def watching(places: Sequence[Path]) -> AsyncIterator[asyncio.Event]:
    """Give an event that is set at the first change from the block's start on.

    A folder is watched together with its direct subfolders, but no deeper, since it may hold a
    whole repository. The event may also be set when nothing has changed.
    """
    await asyncio.to_thread(import_module, "watchfiles")
    plan = await asyncio.to_thread(_make_plan, places)
    changed = asyncio.Event()
    stop = asyncio.Event()
    watcher = asyncio.create_task(_watch(plan, changed, stop))
    try:
        # The watcher starts meanwhile. A folder that appeared before that is not being watched.
        if plan != await asyncio.to_thread(_make_plan, places):
            changed.set()
        yield changed
    finally:
        stop.set()
        await watcher


async def _watch(plan: _Plan, changed: asyncio.Event, stop: asyncio.Event) -> None:
    from watchfiles import awatch

    batches = awatch(
        *plan.folders,
        watch_filter=lambda _, path: plan.concerns(Path(path)),
        step=_QUIET_MILLISECONDS,
        debounce=_MAX_DELAY_MILLISECONDS,
        stop_event=stop,
        recursive=False,
        ignore_permission_denied=True,
    )
    try:
        async for _ in batches:
            changed.set()
    except (OSError, RuntimeError, ValueError):
        # A folder has gone or cannot be watched, so the caller has to look for itself.
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), _RETRY_SECONDS)
        changed.set()


def _make_plan(wanted: Sequence[Path]) -> _Plan:
    places: set[Path] = set()
    folders: set[Path] = set()
    for place in wanted:
        entries = _list_entries(place)
        links = [Path(entry.path) for entry in entries if entry.is_symlink()]
        for path in (place, *links):
            # A link can be replaced, and so can its target.
            link = _resolve(path.parent) / path.name
            target = _resolve(path)
            places.update((link, target))
            folders.update((_nearest_folder_above(link), _nearest_folder_above(target)))
        for path in (place, *(Path(entry.path) for entry in entries)):
            if _is_folder(path):
                folders.add(_resolve(path))
    parents = {place.parent for place in places}
    above = parents.union(*(parent.parents for parent in parents))
    return _Plan(frozenset(places), frozenset(above), frozenset(folders))


def _list_entries(place: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(place) as entries:
            return [entry for entry in entries if entry.name != _BYTECODE_FOLDER]
    except OSError:  # It is a file, or is not there yet.
        return []


def _nearest_folder_above(path: Path) -> Path:
    for parent in path.parents:
        if _is_folder(parent):
            return parent
    return path


def _resolve(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises for a loop of links.


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises in a closed folder.)
