"""Whether the user trusts a workspace's `.toolchat/`, which can hold code and allow rules."""

import difflib
import hashlib
import os
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from toolchat.core.errors import ToolchatError
from toolchat.gate.state_file import StateFile
from toolchat.util.environment import Environment
from toolchat.util.file_cache import FileCache
from toolchat.util.folders import PROJECT_FOLDER

MAX_PROJECT_FILES = 2000
MAX_PROJECT_BYTES = 20_000_000


@dataclass(frozen=True)
class ProjectFile:
    sha256: str
    text: str
    """The text is masked, and is kept only to show what has changed."""


# Each file is under its path from `.toolchat/`.
ProjectFiles = dict[str, ProjectFile]


class Trust:
    """Trust is given to exact contents, so any change ends it. Every method blocks on the disk."""

    def __init__(
        self,
        workspace: Path,
        environment: Environment,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._root = workspace / PROJECT_FOLDER
        self._masker = environment.masker
        self._record = StateFile("trust", workspace, environment.folders)
        # Trust is checked several times for each call, and both sides can be megabytes.
        self._file_hashes = FileCache(_hash_file, clock)
        self._trusted_hashes = FileCache(lambda _: _hashes(self._read_trusted()), clock)

    @property
    def watched_paths(self) -> list[Path]:
        """A change to one of these can end the trust, or give it from another terminal."""
        return [self._root, self._record.path]

    def is_trusted(self) -> bool:
        """A workspace that has nothing to trust counts as trusted."""
        try:
            paths = self._list_files()
            if not paths:
                return True
            trusted = self._trusted_hashes.get(self._record.path)
            current = {name: self._file_hashes.get(path) for name, path in paths.items()}
        except (ToolchatError, OSError):
            return False
        return current == trusted

    def read_files(self) -> ProjectFiles:
        files = {}
        for name, path in self._list_files().items():
            data = path.read_bytes()
            text = self._masker.mask(data.decode(errors="replace"))
            files[name] = ProjectFile(hashlib.sha256(data).hexdigest(), text)
        return files

    def trust(self, reviewed: ProjectFiles) -> None:
        """Trust the files as they were shown, not as they may have become since."""
        self._record.write({name: asdict(file) for name, file in reviewed.items()})

    def diff(self, files: ProjectFiles) -> str:
        """Show how these files differ from the trusted ones."""
        trusted = self._read_trusted()
        lines = []
        for name in sorted(trusted.keys() | files.keys()):
            lines += _diff_file(f"{PROJECT_FOLDER}/{name}", trusted.get(name), files.get(name))
        return "\n".join(lines)

    def _read_trusted(self) -> ProjectFiles:
        stored = self._record.read() or {}
        return {name: ProjectFile(file["sha256"], file["text"]) for name, file in stored.items()}

    def _list_files(self) -> dict[str, Path]:
        """Find the files through links, as Python would import them."""
        paths = {}
        total_bytes = 0
        walk = os.walk(self._root, followlinks=True)
        for folders_seen, (folder, subfolders, names) in enumerate(walk):
            if "__pycache__" in subfolders:
                subfolders.remove("__pycache__")  # A host never loads what is in it.
            for name in names:
                path = Path(folder, name)
                if path.is_file():
                    paths[path.relative_to(self._root).as_posix()] = path
                    total_bytes += path.stat().st_size

            # Folders are counted too, since links can make a loop of them.
            too_many = max(folders_seen, len(paths)) > MAX_PROJECT_FILES
            if too_many or total_bytes > MAX_PROJECT_BYTES:
                raise ToolchatError(
                    f"{self._root} is past the limit of {MAX_PROJECT_FILES:,} files or "
                    f"{MAX_PROJECT_BYTES // 10**6} MB, so it cannot be reviewed or trusted."
                )
        return paths


def _hash_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _hashes(files: ProjectFiles) -> dict[str, str]:
    return {name: file.sha256 for name, file in files.items()}


def _diff_file(label: str, old: ProjectFile | None, new: ProjectFile | None) -> list[str]:
    old_lines = old.text.split("\n") if old else []
    new_lines = new.text.split("\n") if new else [""]
    lines = list(difflib.unified_diff(old_lines, new_lines, label, label, lineterm=""))
    # Masking and decoding can hide a change from the text.
    if not lines and old != new:
        return [f"+++ {label} changed"]
    return lines
