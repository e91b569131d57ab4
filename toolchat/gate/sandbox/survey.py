"""Searches a workspace for what a shell command must not read or change."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from toolchat.core.errors import ToolchatError
from toolchat.sdk.paths import SECRET_FOLDERS, is_secret_name

MAX_ENTRIES = 1_000_000
MAX_SECRETS = 2000

# Libraries keep public certificates and test keys here, and the folders are large.
_NOT_SEARCHED = {"node_modules", "site-packages", "__pycache__"}
_GIT_CODE = ("hooks", "config", "config.worktree")


@dataclass(frozen=True)
class Survey:
    secrets: list[Path] = field(default_factory=list)
    git_code: list[Path] = field(default_factory=list)
    """From these places git would run code, later and outside the sandbox."""


def survey_workspace(workspace: Path) -> Survey:
    survey = Survey()
    entries_seen = 0
    for folder_name, subfolders, files in os.walk(workspace):
        folder = Path(folder_name)
        survey.secrets.extend(folder / name for name in files if is_secret_name(name))
        survey.secrets.extend(folder / name for name in subfolders if name in SECRET_FOLDERS)

        if ".git" in files:  # This is a worktree's pointer to its repository.
            survey.git_code.append(folder / ".git")
        is_repository = ".git" in folder.parts and "HEAD" in files and "objects" in subfolders
        if is_repository:
            (folder / "hooks").mkdir(exist_ok=True)  # What does not exist cannot be made read-only.
            survey.git_code.extend(folder / name for name in _GIT_CODE)
            subfolders[:] = [name for name in subfolders if name == "modules"]
        subfolders[:] = [name for name in subfolders if name not in _NOT_SEARCHED]

        entries_seen += len(files) + 1
        if entries_seen > MAX_ENTRIES or len(survey.secrets) > MAX_SECRETS:
            raise ToolchatError(
                f"the workspace has over {MAX_ENTRIES:,} files or {MAX_SECRETS:,} secret files, "
                "too many to sandbox; choose a smaller one"
            )
    return survey
