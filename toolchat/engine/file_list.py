"""Lists the files that a message can name with `@`. Every function blocks on the disk.

Git is not asked what it ignores, since a repository's config can make it run anything.
"""

import os
import re
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import re2
from pathspec import GitIgnoreSpec

from toolchat.sdk.paths import PathFilter, is_secret
from toolchat.util.environment import Environment

MAX_FILES = 200_000
MAX_SECONDS = 3
MAX_SETTINGS_BYTES = 200_000

_EXCLUDES_SETTING = re.compile(r'^\s*excludesfile\s*=\s*"?([^"\r\n]*[^"\s])', re.I | re.M)
# A name with a control, or with a byte that is not UTF-8, cannot be typed.
_UNTYPABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True)
class _IgnoreFile:
    prefix: str
    """The patterns are relative to this folder, which is absolute and ends in a slash."""
    spec: GitIgnoreSpec


def list_files(
    workspace: Path,
    denied: Sequence[PathFilter],
    environment: Environment,
) -> list[str]:
    """Return paths from the workspace. The shallow ones come first, so a limit drops the deep."""
    walk = _Walk(workspace, denied, _find_global_excludes(environment))
    return list(islice(walk.find_files(), MAX_FILES))


class _Walk:
    """Paths are strings here, since a Path for each file would cost more than the walk."""

    def __init__(self, workspace: Path, denied: Sequence[PathFilter], excludes: Path) -> None:
        self._workspace = workspace
        self._prefix = _prefix_of(workspace)
        self._denied = denied
        self._global_excludes = excludes
        self._deadline = time.monotonic() + MAX_SECONDS

    def find_files(self) -> Iterator[str]:
        folders = deque([(self._workspace, self._read_ignore_files_above())])
        while folders:
            folder, inherited = folders.popleft()
            ignore_files = self._read_ignore_files(folder, inherited)
            for entry in self._scan(folder):
                if self._is_out_of_time():
                    return
                if entry.name == ".git" or self._is_hidden(entry.path):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    if not _is_ignored(f"{entry.path}/", ignore_files):
                        folders.append((Path(entry.path), ignore_files))
                elif not _is_ignored(entry.path, ignore_files) and self._is_file(entry):
                    yield entry.path.removeprefix(self._prefix)

    def _is_out_of_time(self) -> bool:
        return time.monotonic() >= self._deadline

    def _scan(self, folder: Path) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                return sorted(islice(entries, MAX_FILES), key=lambda entry: entry.name)
        except OSError:
            return []

    def _is_hidden(self, path: str) -> bool:
        name = path.removeprefix(self._prefix)
        if _UNTYPABLE.search(name) or is_secret(name):
            return True
        return any(each.matches_text(path if each.absolute else name) for each in self._denied)

    def _is_file(self, entry: os.DirEntry[str]) -> bool:
        """A link counts if its target could be attached."""
        if not entry.is_symlink():
            return entry.is_file()
        target = os.path.realpath(entry.path)
        if not target.startswith(self._prefix) or self._is_hidden(target):
            return False
        return os.path.isfile(target)  # noqa: PTH113 (It never raises.)

    def _read_ignore_files_above(self) -> list[_IgnoreFile]:
        """The workspace may be a folder inside a repository, but not one that this ignores."""
        above = list(self._workspace.parents)
        top = next((folder for folder in above if os.path.lexists(folder / ".git")), None)
        if top is None:
            return _load(self._workspace, self._global_excludes)

        ignore_files: list[_IgnoreFile] = []
        for folder in reversed(above[: above.index(top) + 1]):
            ignore_files = self._read_ignore_files(folder, ignore_files)
        if _is_ignored(self._prefix, ignore_files):
            return _load(self._workspace, self._global_excludes)
        return ignore_files

    def _read_ignore_files(self, folder: Path, inherited: list[_IgnoreFile]) -> list[_IgnoreFile]:
        """Return the patterns that hold in a folder, the weakest first."""
        if os.path.lexists(folder / ".git"):  # A repository inherits none.
            inherited = _load(folder, self._global_excludes)
            inherited += _load(folder, folder / ".git/info/exclude")
        return inherited + _load(folder, folder / ".gitignore")


def _is_ignored(path: str, ignore_files: list[_IgnoreFile]) -> bool:
    """The nearest file that has a pattern for the path decides."""
    for ignore_file in reversed(ignore_files):
        is_ignored = ignore_file.spec.check_file(path.removeprefix(ignore_file.prefix)).include
        if is_ignored is not None:
            return is_ignored
    return False


def _find_global_excludes(environment: Environment) -> Path:
    folders = environment.folders
    git_folder = Path(
        environment.variables.get("XDG_CONFIG_HOME") or folders.home / ".config", "git"
    )
    for config in (folders.home / ".gitconfig", git_folder / "config"):
        settings = _EXCLUDES_SETTING.findall(_read(config))
        if settings:
            with suppress(RuntimeError):  # It names the home of a user who does not exist.
                return folders.expand(settings[-1])
    return git_folder / "ignore"


def _load(folder: Path, file: Path) -> list[_IgnoreFile]:
    """Return a file's patterns for a folder, or nothing if it has none."""
    lines = _read(file).splitlines()
    if not lines:
        return []
    spec = _compile(lines)
    if spec is None:  # As in git, a line that is no pattern matches nothing.
        spec = _compile([line for line in lines if _compile([line]) is not None])
    if spec is None:
        return []
    return [_IgnoreFile(_prefix_of(folder), spec)]


def _compile(lines: list[str]) -> GitIgnoreSpec | None:
    try:
        return GitIgnoreSpec.from_lines(lines, backend="re2")  # No pattern can take RE2 long.
    except (ValueError, re.error, re2.error):
        return None


def _read(file: Path) -> str:
    try:
        if not file.is_file() or file.stat().st_size > MAX_SETTINGS_BYTES:
            return ""
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def _prefix_of(folder: Path) -> str:
    return f"{folder}/".replace("//", "/")
