"""Writes the bubblewrap command line."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from toolchat.gate.sandbox.survey import survey_workspace
from toolchat.sdk.paths import SECRET_FOLDERS
from toolchat.util.environment import Environment
from toolchat.util.platform import CAN_SANDBOX

_PROBE_SECONDS = 5
_ISOLATION = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
_READ_ONLY_SYSTEM = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]

# Emptying these also hides the usual Unix sockets.
_SCRATCH_FOLDERS = (Path("/tmp"), Path("/var/tmp"), Path("/run"))

# These parts of the home folder stay readable.
_TOOLCHAINS = (
    ".cargo",
    ".rustup",
    ".pyenv",
    ".nvm",
    ".asdf",
    ".rbenv",
    ".sdkman",
    ".bun",
    ".deno",
    ".volta",
    "go",
    ".local/bin",
    ".local/lib",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/mise",
    ".local/share/pipx",
    ".m2/repository",
    "miniconda3",
    "miniforge3",
    "anaconda3",
    ".gitconfig",
)

# These stay hidden, even inside a toolchain or the workspace.
_CREDENTIALS = (
    *SECRET_FOLDERS,
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".docker",
    ".config/gh",
    ".config/gcloud",
    ".local/share/keyrings",
    ".local/share/python_keyring",
    ".password-store",
    ".cache/huggingface/token",
)


class Sandbox:
    """The sandbox of one workspace. Every method blocks on the disk."""

    def __init__(self, workspace: Path, environment: Environment) -> None:
        self._workspace = workspace
        self._folders = environment.folders
        self._search_path = os.get_exec_path(environment.variables)

    @cached_property
    def problem(self) -> str | None:
        """This says why there is no sandbox. A real run decides, since a kernel may forbid it."""
        if not CAN_SANDBOX:
            return "bubblewrap needs Linux"
        if self._program is None:
            return "bubblewrap is not installed"
        command = [self._program, *_ISOLATION, *_READ_ONLY_SYSTEM, "true"]
        try:
            probe = subprocess.run(command, capture_output=True, text=True, timeout=_PROBE_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"bubblewrap does not run: {error}"
        if probe.returncode != 0:
            return f"bubblewrap is refused here: {probe.stderr.strip()}"
        return None

    @cached_property
    def _program(self) -> str | None:
        return shutil.which("bwrap", path=os.pathsep.join(self._search_path))

    def command_prefix(self, protected: Sequence[Path], readable: Sequence[Path]) -> list[str]:
        """Return the words that confine the command after them, or none if there is no sandbox."""
        if self._program is None or self.problem is not None:
            return []
        workspace = self._workspace
        home = self._folders.home.resolve()
        survey = survey_workspace(workspace)
        credentials = [home / name for name in _CREDENTIALS]
        our_files = [self._folders.ensure_data(), self._folders.config_file]

        # Later mounts lie over earlier ones, so the order is: empty, reveal, protect, hide.
        words = [self._program, *_ISOLATION, *_READ_ONLY_SYSTEM]
        words += _empty([*_SCRATCH_FOLDERS, home])
        words += _reveal([*self._toolchains(home), *readable], workspace)
        words += ["--bind", str(workspace), str(workspace)]
        words += _protect([*protected, *survey.git_code], workspace)
        words += _hide([*survey.secrets, *credentials, *our_files])
        if not _is_root(home) and not home.is_relative_to(workspace):
            words += ["--remount-ro", str(home)]
        words += ["--setenv", "TMPDIR", "/tmp", "--chdir", str(workspace), "--"]
        return words

    def _toolchains(self, home: Path) -> list[Path]:
        places = [home / name for name in _TOOLCHAINS]
        for folder in map(Path, self._search_path):
            if home in folder.parents:
                places.append(folder)
        return places


def _is_root(folder: Path) -> bool:
    return folder == folder.parent


def _empty(folders: Sequence[Path]) -> list[str]:
    words = []
    for folder in folders:
        if folder.is_dir() and not folder.is_symlink() and not _is_root(folder):
            words += ["--tmpfs", str(folder)]
    return words


def _reveal(places: Sequence[Path], workspace: Path) -> list[str]:
    words = []
    for place in places:
        if place.exists() and not place.is_relative_to(workspace):
            words += ["--ro-bind", str(place.resolve()), str(place)]
    return words


def _protect(places: Sequence[Path], workspace: Path) -> list[str]:
    """Make read-only those of the places that are in the workspace."""
    resolved = [place.resolve() for place in places]
    inside = [place for place in resolved if place.is_relative_to(workspace) and place.exists()]

    # A mount point cannot be renamed, so no folder above a protected one can be swapped for a copy.
    folders_above: set[Path] = set()
    for place in inside:
        folders_above.update(parent for parent in place.parents if workspace in parent.parents)

    words = []
    for folder in sorted(folders_above):
        words += ["--bind", str(folder), str(folder)]
    for place in sorted(inside):
        words += ["--ro-bind", str(place), str(place)]
    return words


def _hide(places: Sequence[Path]) -> list[str]:
    words = []
    hidden_folder = None
    # In this order, what is inside a folder comes right after the folder.
    for place in sorted({place.resolve() for place in places if place.exists()}):
        if hidden_folder is not None and place.is_relative_to(hidden_folder):
            continue
        if place.is_dir():
            hidden_folder = place
            words += ["--tmpfs", str(place), "--remount-ro", str(place)]
        else:
            words += ["--ro-bind", os.devnull, str(place)]
    return words
