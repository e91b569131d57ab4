"""Keeps, as real files, the originals that undo could not put back."""

import re
import shutil
import tempfile
import time
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

from toolchat.gate.undo.snapshots import Snapshot, write_snapshot
from toolchat.util.folders import Folders

ORIGINALS_FOLDER = "originals"
KEPT_DAYS = 90
# A folder's name has its last day. One without is the user's, or was promised with no limit.
_LIMITED_FOLDER = re.compile(r"until-(?P<last_day>\d{4}-\d\d-\d\d)-\w+")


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
    last_day = _today() + timedelta(days=KEPT_DAYS)
    folder = tempfile.mkdtemp(prefix=f"until-{last_day}-", dir=originals)
    # Under its whole name, a secret file is still known for one.
    path = Path(folder, name)
    write_snapshot(replace(snapshot, path=path, mode=snapshot.mode & 0o700 | 0o600))
    return path


def prune_copies(folders: Folders) -> None:
    """Delete the copies that have had their time. This blocks on the disk."""
    today = _today().isoformat()
    for folder in (folders.data / ORIGINALS_FOLDER).glob("*"):
        name = _LIMITED_FOLDER.fullmatch(folder.name)
        if name is not None and name["last_day"] < today:
            shutil.rmtree(folder, ignore_errors=True)


def _today() -> date:
    return date.fromtimestamp(time.time())
