"""Searches a workspace for what a shell command must not read or change."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from toolchat.core.errors import ToolchatError
from toolchat.sdk.paths import PathFilter, is_secret, is_secret_folder_name

MAX_ENTRIES = 1_000_000
# Each hidden place is a mount, and bubblewrap reads the list of all mounts again after each.
MAX_HIDDEN = 2000
# Past this many, a folder that holds nothing else is hidden as a whole.
MAX_HIDDEN_SINGLY = 100

# Libraries keep public certificates and test keys here, and the folders are large.
_LIBRARY_FOLDERS = {"node_modules", "site-packages", "__pycache__"}
_GIT_CODE = ("hooks", "config", "config.worktree")


@dataclass(frozen=True)
class Survey:
    hidden: list[Path] = field(default_factory=list)
    """These files and folders are secret, or a deny rule keeps them from being read."""
    git_code: list[Path] = field(default_factory=list)
    """From these places git would run code, later and outside the sandbox."""
    work_trees: list[Path] = field(default_factory=list)


def survey_workspace(workspace: Path, denied: Sequence[PathFilter] = ()) -> Survey:
    return _Surveyor(workspace, denied).run()


class _Surveyor:
    """Paths are strings here, since a Path for each file would cost more than the walk."""

    def __init__(self, workspace: Path, denied: Sequence[PathFilter]) -> None:
        self._workspace = workspace
        self._prefix = f"{workspace}/".replace("//", "/")
        self._denied = denied
        self._survey = Survey()
        self._hidden: list[str] = []
        self._folders_in_view = {self._prefix.removesuffix("/")}
        self._entries_seen = 0

    def run(self) -> Survey:
        walk = os.walk(self._workspace, onerror=self._hide_unlisted)
        for folder, subfolders, files in walk:
            self._count(len(files) + 1)
            if ".git" in files or ".git" in subfolders:
                self._visit_work_tree(Path(folder))
                files = [name for name in files if name != ".git"]
                subfolders[:] = [name for name in subfolders if name != ".git"]
            subfolders[:] = self._visit(folder, subfolders, files)

        hidden = self._hidden
        if len(hidden) > MAX_HIDDEN_SINGLY:
            hidden = list(dict.fromkeys(map(self._widen, hidden)))
        if len(hidden) > MAX_HIDDEN:
            raise ToolchatError(
                f"the workspace has over {MAX_HIDDEN:,} secret or denied files among other files, "
                "too many to sandbox; deny whole folders, or choose a smaller workspace"
            )
        self._survey.hidden.extend(map(Path, hidden))
        return self._survey

    def _count(self, entries: int) -> None:
        self._entries_seen += entries
        if self._entries_seen > MAX_ENTRIES:
            raise ToolchatError(
                f"the workspace has over {MAX_ENTRIES:,} files, too many to sandbox; "
                "choose a smaller one"
            )

    def _visit(self, folder: str, subfolders: list[str], files: list[str]) -> list[str]:
        """Note what to hide in a folder, and return the subfolders that have to be searched."""
        start = f"{folder}/"[len(self._prefix) :].lstrip("/")
        has_secrets = _LIBRARY_FOLDERS.isdisjoint(start.split("/"))
        hidden_before = len(self._hidden)

        for name in files:
            path = start + name
            if (has_secrets and is_secret(path)) or self._is_denied(path):
                self._hidden.append(self._prefix + path)
        has_visible_files = len(self._hidden) - hidden_before < len(files)
        if has_visible_files or not (files or subfolders):
            self._keep_in_view(folder)

        searched = []
        for name in subfolders:
            path = start + name
            if (has_secrets and is_secret_folder_name(name)) or self._is_denied(path):
                self._hidden.append(self._prefix + path)
            elif self._denied or name not in _LIBRARY_FOLDERS:
                searched.append(name)
            else:
                self._keep_in_view(folder)
        if any(Path(folder, name).is_symlink() for name in searched if not has_visible_files):
            self._keep_in_view(folder)
        return searched

    def _is_denied(self, path: str) -> bool:
        for denied in self._denied:
            if denied.matches_text(self._prefix + path if denied.absolute else path):
                # A link is hidden by hiding its target, which must be the workspace's to hide.
                return os.path.realpath(self._prefix + path).startswith(self._prefix)
        return False

    def _hide_unlisted(self, error: OSError) -> None:
        """A command could make such a folder readable, and nobody knows what is in it."""
        if isinstance(error, PermissionError):
            self._hidden.append(os.fspath(error.filename))

    def _keep_in_view(self, folder: str) -> None:
        while folder and folder not in self._folders_in_view:
            self._folders_in_view.add(folder)
            folder = folder.rpartition("/")[0]

    def _widen(self, path: str) -> str:
        """Return the highest folder above a hidden path in which all is hidden, or the path."""
        parent = path.rpartition("/")[0]
        if parent in self._folders_in_view or not parent.startswith(self._prefix):
            return path
        return self._widen(parent)

    def _visit_work_tree(self, folder: Path) -> None:
        """Nothing in `.git` is hidden: a rule for `logs` or `config` would break git."""
        self._survey.work_trees.append(folder)
        self._keep_in_view(str(folder))
        git = folder / ".git"
        if git.is_file():  # This is a worktree's pointer to its repository.
            self._survey.git_code.append(git)
        for name, subfolders, files in os.walk(git):
            self._count(len(files) + 1)
            if "HEAD" in files and "objects" in subfolders:
                with suppress(OSError):  # What does not exist cannot be made read-only.
                    Path(name, "hooks").mkdir()
                self._survey.git_code.extend(Path(name, each) for each in _GIT_CODE)
                subfolders[:] = [each for each in subfolders if each == "modules"]
