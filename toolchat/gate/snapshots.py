"""Files as they were at one moment: to notice a change under the dialog, and to take a change back."""

import hashlib
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from toolchat.files import replace_file

MOST_FILES = 1000
MOST_BYTES = 50_000_000
ABSENT, FOLDER = "absent", "folder"


@dataclass(frozen=True)
class Snapshot:
    path: str
    digest: str
    content: bytes = b""
    mode: int = 0


def digest_of(path: Path) -> str:
    try:
        status = path.lstat()
        if stat.S_ISDIR(status.st_mode):
            return FOLDER
        if not stat.S_ISREG(status.st_mode):
            return f"special {status.st_ino}"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    except OSError as error:
        return f"unreadable {error.errno}"


def digests(places: Iterable[str]) -> dict[str, str]:
    return {place: digest_of(Path(place)) for place in places}


def affected(places: Iterable[str]) -> list[Path]:
    """The paths themselves, what is below them, and the missing folders above them."""
    found: list[Path] = []
    for path in map(Path, places):
        found += [path, *(parent for parent in path.parents if not os.path.lexists(parent))]
        found += islice(path.rglob("*"), MOST_FILES + 1) if os.path.isdir(path) else ()  # noqa: PTH112
    return list(dict.fromkeys(found))


def too_large(places: Iterable[str]) -> str:
    """Why no copy can be kept, or nothing."""
    found = affected(places)
    if len(found) > MOST_FILES:
        return f"over {MOST_FILES:,} files"
    size = sum(path.lstat().st_size for path in found if os.path.lexists(path))
    return f"over {MOST_BYTES // 10**6} MB" if size > MOST_BYTES else ""


def take(places: Iterable[str]) -> list[Snapshot]:
    snapshots = []
    for path in affected(places):
        digest = digest_of(path)
        if digest == ABSENT:
            snapshots.append(Snapshot(str(path), digest))
        elif " " not in digest:  # Not a link, a device or unreadable.
            content = b"" if digest == FOLDER else path.read_bytes()
            snapshots.append(Snapshot(str(path), digest, content, stat.S_IMODE(path.stat().st_mode)))
    return snapshots


def restore(before: Snapshot) -> None:
    path = Path(before.path)
    if path.resolve() != path:
        raise OSError(0, "a link now leads elsewhere")
    if path.is_dir() and before.digest != FOLDER:
        path.rmdir()  # Fails, rightly, if the folder holds anything.
    elif before.digest in (ABSENT, FOLDER) and path.is_file():
        path.unlink()
    if before.digest == FOLDER:
        path.mkdir(before.mode, parents=True, exist_ok=True)
    elif before.digest != ABSENT:
        replace_file(path, before.content)
        path.chmod(before.mode)
