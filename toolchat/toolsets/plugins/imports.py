"""What hosts have imported of the user's own code."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from toolchat.sdk.protocol import Imported
from toolchat.util.file_cache import FileCache

ImportHandler = Callable[[Imported], None]


class ImportRecord:
    """Adds up a host's reports. The event loop adds to it, while threads may read it."""

    def __init__(self) -> None:
        self._hashes: dict[str, str] = {}
        self._roots: set[str] = set()
        self._names: set[str] = set()
        self._missing: set[str] = set()
        self._hashes_on_disk = FileCache(_hash_file)

    # Copying a set or a dict is one step, which no other thread can interrupt.

    @property
    def files(self) -> list[Path]:
        return list(map(Path, self._hashes.copy()))

    @property
    def roots(self) -> list[Path]:
        """These folders of the user's were on the import path."""
        return list(map(Path, self._roots.copy()))

    @property
    def names(self) -> set[str]:
        """These top-level modules were looked for in the roots, whether they are there or not."""
        return self._names.copy()

    @property
    def missing(self) -> list[Path]:
        """An import that found nothing would have found a file or folder at one of these."""
        return sorted(map(Path, self._missing.copy()))

    def add(self, report: Imported) -> None:
        if report.file:
            # The tools were described from the first version, even if a restart has read another.
            self._hashes.setdefault(report.file, report.sha256)
        self._roots.update(report.roots)
        self._names.update(report.names)
        self._missing.update(report.missing)

    def adopt_files(self, other: "ImportRecord") -> None:
        """A plugin that joins a running host may use the modules that are already in it."""
        self._hashes = other._hashes | self._hashes  # noqa: SLF001

    def has_changed_file(self, workspace: Path) -> bool:
        """Tell whether a file now differs from what was imported. This blocks."""
        for file, sha256 in self._hashes.copy().items():
            try:
                if self._hashes_on_disk.get(Path(file)) != sha256:
                    return True
            except OSError:
                if not _is_temporary(Path(file), workspace):
                    return True
        return False

    def has_gained_module(self) -> bool:
        """Tell whether a module that was missing has been written or installed. This blocks."""
        return any(map(os.path.lexists, self._missing.copy()))


def _is_temporary(file: Path, workspace: Path) -> bool:
    """Code that is generated, imported and deleted would reload its plugin without end."""
    return file.is_relative_to(tempfile.gettempdir()) and not file.is_relative_to(workspace)


def _hash_file(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
