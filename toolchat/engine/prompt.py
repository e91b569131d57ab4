"""The system prompt with its `AGENTS.md`, and the rules for any file that goes into a prompt.

Every function blocks on the disk.
"""

import os
from pathlib import Path

from toolchat.config.text_files import read_user_text
from toolchat.core.errors import ToolchatError
from toolchat.gate.policy import Policy
from toolchat.gate.rules.matching import FILE_READER
from toolchat.gate.rules.path import is_denied_by_either_name
from toolchat.sdk.paths import is_secret
from toolchat.util.text import repair_surrogates

DEFAULT_SYSTEM_PROMPT = (
    "You help a developer in their terminal. Use the tools when they help. "
    "Paths are relative to the workspace."
)
MAX_ATTACHED_BYTES = 100_000


def read_guide(policy: Policy) -> str:
    """Return the workspace's `AGENTS.md`, or raise ToolchatError if it has one that is unusable."""
    path = find_workspace_file(policy, "AGENTS.md")
    if path is not None:
        return read_prompt_text(path, "AGENTS.md").strip()
    if os.path.lexists(policy.roots.workspace / "AGENTS.md"):
        raise ToolchatError("It is not a regular file, or is a link that leads to none.")
    return ""


def build_system_prompt(prompt: str, guide: str) -> str:
    parts = [prompt] if prompt.strip() else []
    if guide:
        parts.append(f"The workspace's AGENTS.md says:\n{guide}")
    return repair_surrogates("\n\n".join(parts))


def find_workspace_file(policy: Policy, name: str) -> Path | None:
    """Return None if there is no such file, and raise ToolchatError if it may not be sent.

    A link is judged by its own name and its target's.
    """
    workspace = policy.roots.workspace
    try:
        path = (workspace / name).resolve()
        if not path.is_file():
            return None
    except (OSError, RuntimeError, ValueError):
        return None

    is_outside = not path.is_relative_to(workspace)
    if is_outside or is_secret(path.relative_to(workspace)) or is_secret(Path(name)):
        raise ToolchatError(
            f"{name} is a secret file or is outside the workspace, so it is not sent."
        )
    denied = policy.read_denied_paths(FILE_READER)
    if is_denied_by_either_name(path, name, denied, workspace):
        raise ToolchatError(f"A rule denies {name} to {FILE_READER}, so it is not sent.")
    return path


def read_prompt_text(path: Path, name: str) -> str:
    if path.stat().st_size > MAX_ATTACHED_BYTES:
        raise ToolchatError(
            f"{name} is past the limit of {MAX_ATTACHED_BYTES // 1000} KB for a file in a prompt."
        )
    return read_user_text(path)
