"""Waits for a change to some files and folders, which need not exist yet.

It looks for itself. The places are few, and a kernel's notices would cost a library and do not
come for a Windows drive under WSL or for a network share.
"""

import asyncio
import os
import stat
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

_POLL_SECONDS = 0.2
# With very many files it looks less often, to take no more than this share of a core.
_MAX_LOAD = 0.02
# A save can be several writes. They count as one change if they are this close together.
_QUIET_SECONDS = 0.1
_MAX_QUIET_WAITS = 5
_FOLDER_LEVELS = 2
_BYTECODE_FOLDER = "__pycache__"

# Under each path that exists is a value that any change to it alters.
_Stamps = dict[str, tuple[int, ...]]


@asynccontextmanager
async def watching(places: Sequence[Path]) -> AsyncIterator[asyncio.Event]:
    """Give an event that is set at the first change from the block's start on.

    A folder is watched together with its direct subfolders, but no deeper, since it may hold a
    whole repository. The event may also be set when nothing has changed.
    """
    look = partial(_read_stamps, list(places))
    before = await asyncio.to_thread(look)
    loop = asyncio.get_running_loop()
    changed = asyncio.Event()
    stop = threading.Event()

    def watch() -> None:
        if _wait_for_change(look, before, stop):
            with suppress(RuntimeError):  # The loop has closed meanwhile.
                loop.call_soon_threadsafe(changed.set)

    threading.Thread(target=watch, name="watch", daemon=True).start()
    try:
        yield changed
    finally:
        stop.set()


def _wait_for_change(look: Callable[[], _Stamps], before: _Stamps, stop: threading.Event) -> bool:
    """Block until something has changed and settled. Return False if `stop` is set first."""
    latest = before
    pause = _POLL_SECONDS
    while latest == before:
        if stop.wait(pause):
            return False
        started = time.thread_time()
        latest = look()
        pause = max(_POLL_SECONDS, (time.thread_time() - started) / _MAX_LOAD)

    for _ in range(_MAX_QUIET_WAITS):
        if stop.wait(_QUIET_SECONDS):
            return False
        before = latest
        latest = look()
        if latest == before:
            break
    return True


def _read_stamps(places: Sequence[Path]) -> _Stamps:
    stamps: _Stamps = {}
    for place in places:
        path = os.fspath(place)
        _add_stamps(path, _FOLDER_LEVELS, stamps)
        # Of a place that is missing, the nearest folder above it shows each step towards it.
        while path not in stamps and path != os.path.dirname(path):  # noqa: PTH120
            path = os.path.dirname(path)  # noqa: PTH120
            _add_stamps(path, 0, stamps)
    return stamps


def _add_stamps(path: str, levels: int, stamps: _Stamps) -> None:
    """Links are followed, so a new target and a write to the old one both show."""
    try:
        status = os.stat(path)  # noqa: PTH116 (A Path for each file would cost more than the call.)
    except (OSError, ValueError):
        return
    if not stat.S_ISDIR(status.st_mode):
        stamps[path] = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return

    # A folder's times are left out, since its bytecode folder changes them.
    stamps[path] = (status.st_ino, status.st_mode)
    if levels:
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if entry.name != _BYTECODE_FOLDER:
                    _add_stamps(entry.path, levels - 1, stamps)
