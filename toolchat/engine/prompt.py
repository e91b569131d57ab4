"""The workspace's files that go into a prompt: `AGENTS.md`, and those named with `@`.

Every function blocks on the disk.
"""

import re
from pathlib import Path

from toolchat.config.text_files import read_user_text
from toolchat.core.errors import ToolchatError
from toolchat.sdk.paths import is_secret
from toolchat.util.text import repair_surrogates

DEFAULT_SYSTEM_PROMPT = (
    "You help a developer in their terminal. Use the tools when they help. "
    "Paths are relative to the workspace."
)
MAX_ATTACHED_BYTES = 100_000

_MENTION = re.compile(r'(?<!\S)@(?:"(?P<quoted>[^"\n]+)"|(?P<bare>\S+))')
_SENTENCE_PUNCTUATION = ".,;:!?)"


def build_system_prompt(users_prompt: str, workspace: Path) -> str:
    prompt = users_prompt or DEFAULT_SYSTEM_PROMPT
    guide = (_read_workspace_file(workspace, "AGENTS.md") or "").strip()
    if guide:
        prompt += f"\n\nThe workspace's AGENTS.md says:\n{guide}"
    return repair_surrogates(prompt)


def read_attachments(message: str, workspace: Path) -> list[str]:
    """Write a note for each `@path` that names a file. Any other `@word` is left as it is."""
    names = []
    for mention in _MENTION.finditer(message):
        names.append(mention["quoted"] or mention["bare"].rstrip(_SENTENCE_PUNCTUATION))

    notes = []
    for name in dict.fromkeys(names):
        text = _read_workspace_file(workspace, name)
        if text is not None:
            notes.append(f"The user attached {name}:\n{text}")
    return notes


def _read_workspace_file(workspace: Path, name: str) -> str | None:
    """Return None if there is no such file. No link leads to a secret or out of the workspace."""
    try:
        path = (workspace / name).resolve()
        if not path.is_file():
            return None
    except (OSError, RuntimeError, ValueError):
        return None

    if not path.is_relative_to(workspace) or is_secret(path.relative_to(workspace)):
        raise ToolchatError(
            f"{name} is a secret file or is outside the workspace, so it is not sent."
        )
    if path.stat().st_size > MAX_ATTACHED_BYTES:
        raise ToolchatError(
            f"{name} is past the limit of {MAX_ATTACHED_BYTES // 1000} KB for a file in a prompt."
        )
    return read_user_text(path)
