"""Files as they were at one moment, to notice a change under the dialog or to take one back.

Every function blocks on the disk.
"""

import hashlib
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from toolchat.sdk.files import replace_file

MAX_FILES = 1000
MAX_BYTES = 50_000_000

# A digest is a file's SHA-256, or one of these. Digests are stored, so the words must not change.
ABSENT = "absent"
FOLDER = "folder"
UNREADABLE = "unreadable"
_SPECIAL = "special"
# A link's content is its target, and the SHA-256 of that follows this word.
_LINK = "link"


class LinkChangedError(Exception):
    """A link has appeared on the way to a file, so writing there would change another one."""


@dataclass(frozen=True)
class Snapshot:
    path: Path
    digest: str
    content: bytes = b""
    mode: int = 0

    @property
    def is_link(self) -> bool:
        return self.digest.startswith(_LINK)


def digest_of(path: Path) -> str:
    """Return a text that is the same for as long as the path's content is."""
    try:
        status = path.lstat()
        if stat.S_ISDIR(status.st_mode):
            return FOLDER
        if stat.S_ISLNK(status.st_mode):
            return f"{_LINK} {hashlib.sha256(_read_link(path)).hexdigest()}"
        if not stat.S_ISREG(status.st_mode):
            return f"{_SPECIAL} {status.st_ino}"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    except OSError as error:
        return f"{UNREADABLE} {error.errno}"


def digest_in_first_release(path: Path) -> str | None:
    """Return the digest that release 0.1.0 stored for a link, if the path is one."""
    if os.path.islink(path):  # noqa: PTH114 (It never raises.)
        return f"{_SPECIAL} {path.lstat().st_ino}"
    return None


def _read_link(path: Path) -> bytes:
    return os.readlink(os.fsencode(path))  # noqa: PTH115 (A Path would tidy the target.)


def digests_of(paths: Iterable[str]) -> dict[str, str]:
    return {path: digest_of(Path(path)) for path in paths}


def list_affected(paths: Iterable[str]) -> list[Path]:
    """List the paths themselves, the missing folders above them, and what is below them."""
    affected = []
    for path in map(Path, paths):
        affected.append(path)
        affected += [parent for parent in path.parents if not os.path.lexists(parent)]
        affected += _list_below(path)
    return list(dict.fromkeys(affected))


def _list_below(path: Path) -> list[Path]:
    """List what is below a folder, up to just past the limit. No link is followed."""
    found: list[Path] = []
    unvisited = [path]
    while unvisited and len(found) <= MAX_FILES:
        folder = unvisited.pop()
        with suppress(OSError):
            if stat.S_ISDIR(folder.lstat().st_mode):
                with os.scandir(folder) as scan:
                    entries = [Path(entry.path) for entry in islice(scan, MAX_FILES + 1)]
                found += entries
                unvisited += entries
    return found


def find_size_problem(paths: Iterable[str]) -> str | None:
    """Name the limit that keeps these paths from being copied, if one does."""
    affected = list_affected(paths)
    if len(affected) > MAX_FILES:
        return f"over {MAX_FILES:,} files"
    total_bytes = sum(path.lstat().st_size for path in affected if os.path.lexists(path))
    if total_bytes > MAX_BYTES:
        return f"over {MAX_BYTES // 10**6} MB"
    if any(map(_is_unreadable_file, affected)):
        return "a file that cannot be read"
    return None


def _is_unreadable_file(path: Path) -> bool:
    try:
        return stat.S_ISREG(path.lstat().st_mode) and not os.access(path, os.R_OK)
    except OSError:
        return False


def take_snapshots(paths: Iterable[Path]) -> list[Snapshot]:
    """Copy each path, unless it is a pipe, a device or unreadable."""
    snapshots = []
    for path in paths:
        digest = digest_of(path)
        if digest.startswith((_SPECIAL, UNREADABLE)):
            continue
        if digest == ABSENT:
            snapshots.append(Snapshot(path, digest))
        elif digest.startswith(_LINK):
            snapshots.append(Snapshot(path, digest, _read_link(path)))
        else:
            content = b"" if digest == FOLDER else path.read_bytes()
            snapshots.append(Snapshot(path, digest, content, stat.S_IMODE(path.stat().st_mode)))
    return snapshots


def restore_snapshot(snapshot: Snapshot) -> None:
    path = snapshot.path
    if Path(os.path.realpath(path.parent)) != path.parent:
        raise LinkChangedError

    is_file = snapshot.digest not in (ABSENT, FOLDER) and not snapshot.is_link
    if path.is_symlink():
        path.unlink()
    elif path.is_dir():
        if snapshot.digest != FOLDER:
            path.rmdir()  # This fails, rightly, if the folder holds anything.
    elif not is_file:
        path.unlink(missing_ok=True)

    if snapshot.digest == FOLDER:
        path.mkdir(snapshot.mode, parents=True, exist_ok=True)
    elif snapshot.digest != ABSENT:
        write_snapshot(snapshot)


def write_snapshot(snapshot: Snapshot) -> None:
    """Write a file or a link, with the folders above it."""
    path = snapshot.path
    if snapshot.is_link:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.fsdecode(snapshot.content))
    else:
        replace_file(path, snapshot.content)
        path.chmod(snapshot.mode)
