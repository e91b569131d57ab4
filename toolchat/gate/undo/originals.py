"""Keeps, as real files, the originals that undo could not put back."""

import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from toolchat.gate.undo.snapshots import Snapshot, write_snapshot
from toolchat.util.folders import Folders

ORIGINALS_FOLDER = "originals"
KEPT_DAYS = 90
_SECONDS_IN_A_DAY = 86_400


@dataclass(frozen=True)
class KeptCopy:
    name: str
    path: Path
    is_original: bool
    """If not, this is the file as someone had changed it between two calls."""
    lacks_key: bool

    def __str__(self) -> str:
        what = "The original" if self.is_original else "A later version"
        sentence = f"{what} of {self.name} is kept at {self.path}"
        if self.lacks_key:
            return f"{sentence} (a key in it is not set now, and so is masked)."
        return f"{sentence}."


def keep_copy(snapshot: Snapshot, name: str, folders: Folders) -> Path:
    """Write a copy into a new private folder, and return its path. This blocks on the disk."""
    originals = folders.ensure_data() / ORIGINALS_FOLDER
    originals.mkdir(mode=0o700, exist_ok=True)
    folder = tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=originals)
    # Under its whole name, a secret file is still known for one.
    path = Path(folder, name)
    write_snapshot(replace(snapshot, path=path, mode=snapshot.mode & 0o700 | 0o600))
    return path


def prune_copies(folders: Folders) -> None:
    """Delete the copies that have had their time. This blocks on the disk."""
    oldest_kept = time.time() - KEPT_DAYS * _SECONDS_IN_A_DAY
    # Only `keep_copy` names a folder by its date; anything else here is the user's.
    for folder in (folders.data / ORIGINALS_FOLDER).glob("[0-9]*-[0-9]*-*"):
        with suppress(OSError):
            if folder.lstat().st_mtime < oldest_kept:
                shutil.rmtree(folder)
