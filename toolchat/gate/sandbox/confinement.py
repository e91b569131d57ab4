"""Writes the options that say what a command in the sandbox can see and change."""

import glob
import os
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from toolchat.core.errors import ToolchatError
from toolchat.gate.sandbox import mounts
from toolchat.gate.sandbox.git_index import read_repository
from toolchat.gate.sandbox.git_view import GitView, plan_git_view
from toolchat.gate.sandbox.stand_ins import StandIns
from toolchat.gate.sandbox.survey import survey_workspace
from toolchat.sdk.paths import SECRET_FOLDERS, PathFilter
from toolchat.util.environment import Environment

# Bubblewrap takes 9,000, and some are left for the command.
MAX_WORDS = 8900

_EXCLUDES_FILE = "/dev/toolchat-excludes"

# Emptying these also hides the usual Unix sockets.
_SCRATCH_FOLDERS = (Path("/tmp"), Path("/var/tmp"), Path("/run"))
# Here WSL keeps the sockets of Docker and of the desktop, and each drive with its users' homes.
_WSL_MOUNTS = Path("/mnt")
_WSL_FOLDERS = ("wsl", "wslg", "[a-z]/Users")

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
    ".config/git/config",
    ".config/git/ignore",
    ".config/git/attributes",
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
    ".cache/huggingface/token",
)


class Confinement:
    """The view of one workspace from its sandbox. Every method blocks on the disk."""

    def __init__(self, start: Sequence[str], workspace: Path, environment: Environment) -> None:
        """`start` is bubblewrap with the options that every command gets."""
        self._start = start
        self._workspace = workspace
        self._folders = environment.folders
        self._masker = environment.masker
        self._search_path = os.get_exec_path(environment.variables)
        self._stand_ins = StandIns()

    def write_words(
        self,
        protected: Sequence[Path],
        readable: Sequence[Path],
        denied: Sequence[PathFilter],
        withheld_variables: Sequence[str],
    ) -> list[str]:
        workspace = self._workspace
        home = self._folders.home.resolve()
        if self._folders.config.resolve().is_relative_to(workspace):
            # What does not exist cannot be made read-only.
            self._folders.config.mkdir(parents=True, exist_ok=True)
        survey = survey_workspace(workspace, denied)
        hidden = self._list_hidden(survey.hidden, home)
        existing = mounts.resolve_existing([*protected, *survey.git_code])
        read_only = mounts.outermost(each for each in existing if each.is_relative_to(workspace))

        start = [*_unset(withheld_variables), *self._start]
        surroundings = self._surroundings(home, readable)
        confinement = [*start, *surroundings, *mounts.read_only([workspace])]
        git = self._plan_git_view(hidden, survey.work_trees, confinement)

        # Later mounts lie over earlier ones.
        words = [*start, *mounts.pin([*read_only, *git.settings, *hidden], workspace)]
        words += surroundings
        words += ["--bind", str(workspace), str(workspace)]
        words += mounts.read_only(read_only)
        words += mounts.replace(git.settings | git.tracked)
        words += mounts.hide(place for place in hidden if place not in git.tracked)
        if git.excludes_file is not None:
            words += _exclude_in_new_repositories(git.excludes_file)
        if home in _list_emptied(home) and not home.is_relative_to(workspace):
            words += ["--remount-ro", str(home)]
        words += ["--setenv", "TMPDIR", "/tmp", "--chdir", str(workspace), "--"]

        if len(words) > MAX_WORDS:
            raise ToolchatError(
                "the workspace has secret or denied files in too many folders to sandbox; "
                "deny whole folders, or choose a smaller workspace"
            )
        return words

    def _list_hidden(self, found: Sequence[Path], home: Path) -> list[Path]:
        credentials = [home / name for name in _CREDENTIALS]
        ours = [self._folders.ensure_data(), self._folders.config_file]
        if Path(tempfile.gettempdir()).resolve().is_relative_to(self._workspace):
            ours.append(self._stand_ins.folder)
        # A link with a secret name can lead to a folder that the workspace is in.
        found = [
            place
            for place in mounts.resolve_existing(found)
            if not self._workspace.is_relative_to(place)
        ]
        return mounts.outermost([*found, *mounts.resolve_existing([*credentials, *ours])])

    def _surroundings(self, home: Path, readable: Sequence[Path]) -> list[str]:
        """Return the mounts that decide what is seen outside the workspace."""
        places = [home / name for name in _TOOLCHAINS]
        for folder in self._search_path:
            place = self._from_real_home(Path(folder), home)
            if home in place.parents and not _leads_above(place, home):
                places.append(place)
        places += [self._from_real_home(place, home) for place in readable]

        outside = [place for place in places if not place.is_relative_to(self._workspace)]
        emptied = _list_emptied(home)
        return [*mounts.empty(emptied), *mounts.reveal(outside, emptied)]

    def _from_real_home(self, place: Path, home: Path) -> Path:
        """Respell a path in the home folder, which may itself be behind a link."""
        place = Path(os.path.normpath(place))
        if place.is_relative_to(self._folders.home):
            return home / place.relative_to(self._folders.home)
        return place

    def _plan_git_view(
        self,
        hidden: Sequence[Path],
        work_trees: Sequence[Path],
        confinement: Sequence[str],
    ) -> GitView:
        inside = [place for place in hidden if self._workspace in place.parents]
        variables = self._masker.child_environment()
        read = partial(read_repository, confinement=confinement, variables=variables)
        return plan_git_view(self._workspace, inside, work_trees, read, self._stand_ins)


def _exclude_in_new_repositories(excludes_file: Path) -> list[str]:
    setting = f"'core.excludesFile={_EXCLUDES_FILE}'"
    words = mounts.replace({Path(_EXCLUDES_FILE): excludes_file})
    return [*words, "--setenv", "GIT_CONFIG_PARAMETERS", setting]


def _unset(names: Sequence[str]) -> list[str]:
    """Bubblewrap's --unsetenv would leave the values in its own /proc/1/environ."""
    if not names:
        return []
    words = ["/usr/bin/env"]
    for name in names:
        words += ["-u", name]
    return words


def _leads_above(place: Path, home: Path) -> bool:
    """Tell whether revealing a place would reveal all of the home folder."""
    return home.is_relative_to(os.path.realpath(place))


def _list_wsl_folders() -> list[Path]:
    """Path.glob would raise for a drive that has been unplugged."""
    patterns = [f"{_WSL_MOUNTS}/{pattern}" for pattern in _WSL_FOLDERS]
    return [Path(name) for pattern in patterns for name in glob.glob(pattern)]  # noqa: PTH207


def _list_emptied(home: Path) -> list[Path]:
    folders = [*_SCRATCH_FOLDERS, *_list_wsl_folders(), home]
    real = [each for each in folders if each.is_dir() and not each.is_symlink()]
    return [each for each in real if each != each.parent]
