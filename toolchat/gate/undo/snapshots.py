"""Files as they were at one moment, to notice a change under the dialog or to take one back.

Every function blocks on the disk.
"""

import hashlib
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from toolchat.sdk.files import replace_file

MAX_FILES = 1000
MAX_BYTES = 50_000_000

# A digest is a file's SHA-256, or one of these. Digests are stored, so the words must not change.
ABSENT = "absent"
FOLDER = "folder"
_SPECIAL = "special"
_UNREADABLE = "unreadable"


class LinkChangedError(Exception):
    """A link has appeared on the way to a file, so writing there would change another one."""


@dataclass(frozen=True)
class Snapshot:
    path: Path
    digest: str
    content: bytes = b""
    mode: int = 0


def digest_of(path: Path) -> str:
    """Return a text that is the same for as long as the path's content is."""
    try:
        status = path.lstat()
        if stat.S_ISDIR(status.st_mode):
            return FOLDER
        if not stat.S_ISREG(status.st_mode):
            return f"{_SPECIAL} {status.st_ino}"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    except OSError as error:
        return f"{_UNREADABLE} {error.errno}"


def digests_of(paths: Iterable[str]) -> dict[str, str]:
    return {path: digest_of(Path(path)) for path in paths}


def list_affected(paths: Iterable[str]) -> list[Path]:
    """List the paths themselves, the missing folders above them, and what is below them."""
    affected = []
    for path in map(Path, paths):
        affected.append(path)
        affected += [parent for parent in path.parents if not os.path.lexists(parent)]
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long.)
            affected += islice(path.rglob("*"), MAX_FILES + 1)
    return list(dict.fromkeys(affected))


def find_size_problem(paths: Iterable[str]) -> str | None:
    """Name the limit that keeps these paths from being copied, if one does."""
    affected = list_affected(paths)
    if len(affected) > MAX_FILES:
        return f"over {MAX_FILES:,} files"
    total_bytes = sum(path.lstat().st_size for path in affected if os.path.lexists(path))
    if total_bytes > MAX_BYTES:
        return f"over {MAX_BYTES // 10**6} MB"
    return None


def take_snapshots(paths: Iterable[Path]) -> list[Snapshot]:
    """Copy each path, unless it is a link, a device or unreadable."""
    snapshots = []
    for path in paths:
        digest = digest_of(path)
        if digest.startswith((_SPECIAL, _UNREADABLE)):
            continue
        if digest == ABSENT:
            snapshots.append(Snapshot(path, digest))
            continue
        content = b"" if digest == FOLDER else path.read_bytes()
        snapshots.append(Snapshot(path, digest, content, stat.S_IMODE(path.stat().st_mode)))
    return snapshots


def restore_snapshot(snapshot: Snapshot) -> None:
    path = snapshot.path
    if path.resolve() != path:
        raise LinkChangedError

    if path.is_dir() and snapshot.digest != FOLDER:
        path.rmdir()  # This fails, rightly, if the folder holds anything.
    elif snapshot.digest in (ABSENT, FOLDER) and path.is_file():
        path.unlink()

    if snapshot.digest == FOLDER:
        path.mkdir(snapshot.mode, parents=True, exist_ok=True)
    elif snapshot.digest != ABSENT:
        replace_file(path, snapshot.content)
        path.chmod(snapshot.mode)
