"""What a list shows of a session."""

import secrets
import time
from dataclasses import dataclass
from pathlib import Path

from toolchat.util.text import repair_surrogates


@dataclass(frozen=True)
class SessionInfo:
    """A session's title and totals. `sessions list --json` and the export print these fields."""

    id: str
    workspace: str
    parent: str = ""
    """If the session is a fork, this is the id of its source."""
    created: float = 0
    updated: float = 0
    title: str = ""
    model: str = ""
    calls: int = 0
    failures: int = 0
    tokens: int = 0
    cost: float | None = None

    @classmethod
    def new(cls, workspace: Path | str, *, parent: str = "", title: str = "") -> "SessionInfo":
        return cls(
            id=secrets.token_hex(6),
            workspace=workspace_key(workspace),
            parent=parent,
            created=time.time(),
            title=title,
        )

    @property
    def date(self) -> str:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(self.updated))


@dataclass(frozen=True)
class Match:
    """The first place in a session where a search matched."""

    text: str
    """This is what matched, as the session spells it."""
    place: str
    """This says what kind of text it is in, such as `result`."""
    before: str
    after: str
    """These are a few words from each side of it."""


def workspace_key(workspace: Path | str) -> str:
    """Spell a workspace's path as the store does, even if its name is not UTF-8."""
    return repair_surrogates(str(workspace))
