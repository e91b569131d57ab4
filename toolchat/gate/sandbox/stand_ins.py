"""Makes the files that the sandbox shows in place of real ones. None holds a hidden file's text."""

import hashlib
import os
import shutil
import stat
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from toolchat.gate.sandbox.git_index import Entry

_NOTICE = b"# hidden by toolchat"
# Past this, a stand-in is a hole that takes no room on the disk.
_MAX_WRITTEN_BYTES = 4096


class StandIns:
    """Keeps each stand-in until toolchat ends, for later commands. Any thread may use this."""

    def __init__(self) -> None:
        self._making = threading.Lock()

    @cached_property
    def folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="toolchat-sandbox-")).resolve()
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    def with_content(self, content: bytes) -> Path:
        return self._find_or_make(content, lambda path: path.write_bytes(content))

    def with_files(self, contents: dict[str, bytes]) -> Path:
        def make(folder: Path) -> None:
            folder.mkdir()
            for name, content in contents.items():
                (folder / name).write_bytes(content)

        return self._find_or_make(contents, make)

    def for_tracked(self, place: Path, top: Path, entries: Sequence[Entry]) -> Path:
        """Return a file or folder in which each of the entries looks to git as it last did."""

        def make(root: Path) -> None:
            if place.is_dir():
                root.mkdir()
            links = {top / entry.name for entry in entries if stat.S_ISLNK(entry.mode)}
            for entry in entries:
                real = top / entry.name
                if links and not links.isdisjoint(real.parents):
                    continue  # It would be written through the link, to anywhere.
                # In a conflict, the index has a name several times, or as a file and a folder.
                with suppress(FileExistsError, NotADirectoryError):
                    _imitate(entry, real, root / real.relative_to(place))

        return self._find_or_make((place, entries), make)

    def _find_or_make(self, identity: object, make: Callable[[Path], object]) -> Path:
        with self._making:
            # A cleaner of temporary files may have been here during a long session.
            self.folder.mkdir(mode=0o700, exist_ok=True)
            path = self.folder / hashlib.sha256(ascii(identity).encode()).hexdigest()
            if not path.exists():
                unfinished = Path(tempfile.mkdtemp(dir=self.folder)) / "new"
                make(unfinished)
                unfinished.rename(path)
                unfinished.parent.rmdir()
            return path


def _imitate(entry: Entry, real: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if entry.is_file:
        _imitate_file(entry, real, path)
    elif not stat.S_ISLNK(entry.mode):
        path.mkdir()  # To git, this is a submodule that is not checked out.
    elif real.is_symlink():
        path.symlink_to(real.readlink())


def _imitate_file(entry: Entry, real: Path, path: Path) -> None:
    size = entry.size
    modified_ns = entry.modified_ns
    if size == 0 and real.is_file():
        # Git may have forgotten the size, and will note this one: the real file has to match it.
        size = real.stat().st_size
        modified_ns = 0
    with path.open("xb") as file:
        file.write(_NOTICE.ljust(min(size, _MAX_WRITTEN_BYTES) - 1) + b"\n")
        file.truncate(size)
    path.chmod(0o555 if entry.mode & stat.S_IXUSR else 0o444)
    os.utime(path, ns=(modified_ns, modified_ns))
