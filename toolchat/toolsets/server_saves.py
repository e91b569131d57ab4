"""Tells when a file of an MCP server was saved, apart from what the server writes itself."""

import hashlib
import math
import os
import stat
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from toolchat.toolsets.reachable_code import walk_modules
from toolchat.toolsets.server_code import ServerCode
from toolchat.util.file_cache import FileCache

# A server may write a file this long after it has answered.
GRACE_SECONDS = 1
# A file that would cause more restarts in a row is the server's own.
MAX_RESTARTS = 12
# Further restarts wait for a pause, so that an editor's autosave does not use them up.
MAX_PROMPT_RESTARTS = 8
PAUSE_SECONDS = 3
MAX_HASHED_BYTES = 4_000_000
MAX_REMEMBERED_CALLS = 100


@dataclass
class _Span:
    start: float
    end: float = math.inf

    def holds(self, at: float) -> bool:
        # A file's time comes from a coarser clock, which is a little behind.
        return self.start - 0.05 <= at <= self.end + GRACE_SECONDS


@dataclass(frozen=True)
class _Version:
    modified_at: float
    digest: str

    def is_recent(self) -> bool:
        return abs(time.time() - self.modified_at) < PAUSE_SECONDS


class ServerSaves:
    """Compares the workspace's part of a server's code with what one start of it has read.

    Nothing says who wrote a file, so the server's own writes are told by when they happen.
    """

    def __init__(self, code: ServerCode, workspace: Path, earlier: "ServerSaves | None") -> None:
        """Make this just before the server starts. It blocks."""
        self.own_files: frozenset[Path] = earlier.own_files if earlier else frozenset()
        """The server seems to write these, so no change that it may have made restarts it."""
        self.is_waiting_for_pause = False
        """A save will count only once its file has stayed the same for `PAUSE_SECONDS`."""
        self._is_first_start = earlier is None
        self._restarts: dict[Path, int] = earlier.next_restarts if earlier else {}
        """Each of these files has caused this many restarts in a row."""
        self.next_restarts: dict[Path, int] = {}
        """The next start goes on counting from these."""
        self._scripts = _keep_inside(code.scripts, workspace)
        self._inputs = _keep_inside(code.inputs, workspace)
        self._imported = _keep_inside(code.imported, workspace) - self._scripts - self._inputs
        self._start = _Span(time.time())
        self._calls: deque[_Span] = deque(maxlen=MAX_REMEMBERED_CALLS)
        self._digests = FileCache(_hash_file)
        self._versions = self._read_versions()

    def list_watched(self, *, has_failed: bool) -> set[Path]:
        places = {*self._versions, *self._scripts}
        if has_failed:
            return places | self._inputs | self._imported
        return places - (self.own_files & self._inputs)

    def note_started(self, *, has_failed: bool) -> None:
        """The server has answered, or has failed. This blocks."""
        if self._is_first_start and not has_failed:
            self.was_saved(has_failed=False)  # This finds the inputs that the start has written.
        self._start.end = time.time()

    @contextmanager
    def calling(self) -> Iterator[None]:
        span = _Span(time.time())
        self._calls.append(span)
        try:
            yield
        finally:
            span.end = time.time()

    def was_saved(self, *, has_failed: bool) -> bool:
        """Tell whether the server should start again. This blocks.

        A file that has gone does not count, since a build or an editor is about to write it.
        """
        restarts = {}
        is_waiting = False
        for file, version in self._read_versions().items():
            if not self._has_changed(file, version, has_failed):
                continue
            count = self._count_restarts(file, version, has_failed)
            if self._is_own(file, version, count, has_failed):
                self.own_files |= {file}
            elif count > MAX_PROMPT_RESTARTS and version.is_recent():
                is_waiting = True
            else:
                self.own_files -= {file}
                restarts[file] = count
        self.next_restarts = restarts
        self.is_waiting_for_pause = is_waiting
        return bool(restarts)

    def _has_changed(self, file: Path, version: _Version, has_failed: bool) -> bool:
        started_with = self._versions.get(file)
        if started_with is None:
            # The sandbox protects only what exists, so a new module must not start anything.
            return has_failed or file in self._scripts
        if version.digest != started_with.digest:
            return True
        # Saving a script as it is asks for a restart, unless the command itself builds it.
        was_touched = version.modified_at > max(started_with.modified_at, self._start.end)
        return was_touched and file in self._scripts

    def _count_restarts(self, file: Path, version: _Version, has_failed: bool) -> int:
        """Count this restart as one in a row, if the server may have caused it."""
        may_be_on_a_timer = file in self._inputs and not self._calls and not has_failed
        if may_be_on_a_timer or self._start.holds(version.modified_at):
            return self._restarts.get(file, 0) + 1
        return 0

    def _is_own(self, file: Path, version: _Version, restarts: int, has_failed: bool) -> bool:
        if restarts > MAX_RESTARTS or (restarts and file in self.own_files):
            return True
        if file not in self._inputs or has_failed:
            return False
        # A later start may be overtaken by the user's next save, but the first follows no save.
        is_in_first_start = self._is_first_start and self._start.end == math.inf
        if is_in_first_start or file in self.own_files:
            return True
        return any(call.holds(version.modified_at) for call in self._calls.copy())

    def _read_versions(self) -> dict[Path, _Version]:
        files = self._scripts | self._inputs | self._imported
        for place in self._imported:
            files.update(walk_modules(place))

        versions = {}
        for file in files:
            with suppress(OSError):
                status = file.stat()
                if not stat.S_ISREG(status.st_mode):
                    continue
                is_small = status.st_size <= MAX_HASHED_BYTES
                digest = self._digests.get(file) if is_small else str(status.st_mtime_ns)
                versions[file] = _Version(status.st_mtime, digest)
        return versions


def _keep_inside(paths: list[Path] | set[Path], workspace: Path) -> set[Path]:
    """Keep a link in the workspace as it is, and follow one that leads into it."""
    inside = set()
    for path in paths:
        for spelling in map(Path, (os.path.normpath(path), os.path.realpath(path))):
            if spelling.is_relative_to(workspace):
                inside.add(spelling)
                break
    return inside


def _hash_file(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
