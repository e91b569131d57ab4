"""The bubblewrap command line that confines a shell command."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from toolchat import paths
from toolchat.errors import ToolchatError
from toolchat.files import SECRET_FOLDERS, is_secret_name
from toolchat.system import CAN_SANDBOX

MOST_ENTRIES = 1_000_000
MOST_HIDDEN = 2000
_BASE = [
    *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
]
_SCRATCH = ("/tmp", "/var/tmp", "/run")  # Emptied, which also hides the usual Unix sockets.
_TOOLCHAINS = (
    *(".cargo", ".rustup", ".pyenv", ".nvm", ".asdf", ".rbenv", ".sdkman", ".bun", ".deno", ".volta", "go"),
    *(".local/bin", ".local/lib", ".local/share/uv/python", ".local/share/uv/tools", ".local/share/mise"),
    *(".local/share/pipx", ".m2/repository", "miniconda3", "miniforge3", "anaconda3", ".gitconfig"),
)
_CREDENTIALS = (
    *SECRET_FOLDERS,
    *(".cargo/credentials", ".cargo/credentials.toml", ".docker", ".config/gh", ".config/gcloud"),
    *(".local/share/keyrings", ".local/share/python_keyring", ".password-store", ".cache/huggingface/token"),
)
# Libraries keep public certificates and test keys here, and the folders are large.
_NOT_SEARCHED = {"node_modules", "site-packages", "__pycache__"}
_GIT_CODE = ("hooks", "config", "config.worktree")


@cache
def sandbox_problem() -> str:
    """Why there is no sandbox, or nothing. A real run decides, since a kernel may forbid it."""
    if not CAN_SANDBOX or not (program := shutil.which("bwrap")):
        return "bubblewrap is not installed" if CAN_SANDBOX else "bubblewrap needs Linux"
    try:
        probe = subprocess.run([program, *_BASE, "true"], capture_output=True, text=True, timeout=5)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not run: {error}"
    return f"bubblewrap is refused here: {probe.stderr.strip()}" if probe.returncode else ""


def sandbox_prefix(workspace: Path, protected: list[Path], readable: list[str]) -> list[str]:
    """Later mounts lie over earlier ones, so the order is: empty, reveal, protect, hide."""
    if sandbox_problem():
        return []
    home = Path.home().resolve()
    words = [str(shutil.which("bwrap")), *_BASE]
    for folder in (*map(Path, _SCRATCH), home):
        if folder.is_dir() and not folder.is_symlink() and folder != folder.parent:
            words += ["--tmpfs", str(folder)]
    on_path = [Path(entry) for entry in os.get_exec_path() if Path(entry).is_relative_to(home) and Path(entry) != home]
    for place in (*(home / name for name in _TOOLCHAINS), *on_path, *(Path(p).expanduser() for p in readable)):
        if place.exists() and not place.is_relative_to(workspace):
            words += ["--ro-bind", str(place.resolve()), str(place)]
    words += ["--bind", str(workspace), str(workspace)]
    secrets, git_code = _survey(workspace)
    hidden = [*secrets, *(home / name for name in _CREDENTIALS), paths.data_folder(), paths.config_file()]
    read_only = [place.resolve() for place in (*protected, *git_code)]
    read_only = [place for place in read_only if place.is_relative_to(workspace) and place.exists()]
    # A mount point cannot be renamed, so no folder above a protected one can be swapped for a copy.
    above = {parent for place in read_only for parent in place.parents if workspace in parent.parents}
    for folder in sorted(above):
        words += ["--bind", str(folder), str(folder)]
    for place in sorted(read_only):
        words += ["--ro-bind", str(place), str(place)]
    words += _hiding(hidden)
    if home != home.parent and not home.is_relative_to(workspace):
        words += ["--remount-ro", str(home)]
    return [*words, "--setenv", "TMPDIR", "/tmp", "--chdir", str(workspace), "--"]


def _hiding(places: list[Path]) -> Iterator[str]:
    folders: list[Path] = []
    for place in sorted({place.resolve() for place in places if place.exists()}):
        if folders and place.is_relative_to(folders[-1]):
            continue
        if place.is_dir():
            folders.append(place)
            yield from ("--tmpfs", str(place), "--remount-ro", str(place))
        else:
            yield from ("--ro-bind", os.devnull, str(place))


def _survey(workspace: Path) -> tuple[list[Path], list[Path]]:
    """The workspace's secret files, and the places from which git would run code."""
    secrets: list[Path] = []
    git_code: list[Path] = []
    seen = 0
    for name, subfolders, files in os.walk(workspace):
        folder = Path(name)
        secrets += [folder / each for each in files if is_secret_name(each)]
        secrets += [folder / each for each in subfolders if each in SECRET_FOLDERS]
        if ".git" in files:  # A worktree's pointer to its repository.
            git_code.append(folder / ".git")
        if ".git" in folder.parts and "HEAD" in files and "objects" in subfolders:
            (folder / "hooks").mkdir(exist_ok=True)  # What does not exist cannot be made read-only.
            git_code += [folder / each for each in _GIT_CODE]
            subfolders[:] = [each for each in subfolders if each == "modules"]
        subfolders[:] = [each for each in subfolders if each not in _NOT_SEARCHED]
        seen += len(files) + 1
        if seen > MOST_ENTRIES or len(secrets) > MOST_HIDDEN:
            limit = f"{MOST_ENTRIES:,} files or {MOST_HIDDEN:,} secret files"
            raise ToolchatError(f"the workspace has over {limit}, too many to sandbox; choose a smaller one")
    return secrets, git_code
