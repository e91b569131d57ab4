"""Keeps what was left unsent until the next start in the same workspace."""

import hashlib
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from toolchat.util.environment import Environment
from toolchat.util.text import repair_surrogates


class DraftStore:
    """Has a file for each draft, so toolchats that end together lose nothing. Its methods block."""

    def __init__(self, environment: Environment, workspace: Path) -> None:
        self._environment = environment
        self._folder = environment.folders.data / "drafts"
        self._prefix = hashlib.sha256(os.fsencode(workspace)).hexdigest()[:16]

    def keep(self, texts: Iterable[str]) -> None:
        """Keep the texts as one draft, unless they are blank, or raise OSError."""
        draft = "\n".join(text for text in texts if text.strip())
        if not draft:
            return
        draft = self._environment.masker.mask(repair_surrogates(draft))
        self._environment.folders.ensure_data()
        self._folder.mkdir(mode=0o700, exist_ok=True)

        # No other toolchat can take the draft until it is whole.
        unfinished = self._folder / f"{self._prefix}-{time.time_ns()}-{os.getpid()}.tmp"
        try:
            unfinished.touch(mode=0o600)
            unfinished.write_bytes(draft.encode())
            unfinished.rename(unfinished.with_suffix(".txt"))
        finally:
            unfinished.unlink(missing_ok=True)

    def take(self) -> str:
        """Return the workspace's drafts as one, oldest first. No other toolchat gets them too."""
        drafts = []
        for file in sorted(self._folder.glob(f"{self._prefix}-*.txt")):
            with suppress(OSError):
                draft = file.read_bytes().decode(errors="replace")
                file.unlink()  # Of two that have read it, only one can do this.
                drafts.append(draft)
        return "\n".join(drafts)
