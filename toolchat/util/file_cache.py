"""Remembers what was worked out from a file, until the file changes."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

Value = TypeVar("Value")

# A file system's clock is coarse, so a second change this soon may leave the same times.
SETTLING_SECONDS = 3


class FileCache(Generic[Value]):
    """Asks the file system about the file each time, but reads it only when it has to."""

    def __init__(
        self,
        compute: Callable[[Path], Value],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._compute = compute
        self._clock = clock
        self._entries: dict[Path, tuple[object, Value]] = {}

    def get(self, path: Path) -> Value:
        status = path.stat()
        # A program can set a file's mtime back, but not its ctime.
        version = (
            status.st_dev,
            status.st_ino,
            status.st_size,
            status.st_mtime_ns,
            status.st_ctime_ns,
        )
        if path in self._entries:
            cached_version, value = self._entries[path]
            if cached_version == version:
                return value

        has_settled = self._clock() - max(status.st_ctime, status.st_mtime) > SETTLING_SECONDS
        value = self._compute(path)
        if has_settled:
            self._entries[path] = (version, value)
        return value
