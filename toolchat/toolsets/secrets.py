"""What is needed to sign in to MCP servers, and to stay signed in."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from toolchat.util.folders import Folders


class SecretStore(Protocol):
    """Every method blocks, and raises ToolchatError if the store is unavailable."""

    def read(self, account: str, on_wait: Callable[[str], None] | None = None) -> str | None:
        """With `on_wait`, which is told of it, this waits minutes for the store to be unlocked."""

    def write(self, account: str, value: str) -> None: ...

    def remove(self, account: str) -> bool:
        """Take an entry out, and tell whether there was one."""


@dataclass(frozen=True, kw_only=True)
class Accounts:
    """All the servers of a workspace share one."""

    secrets: SecretStore
    folders: Folders
    write_command: Callable[[str, str], str]
    """This takes `login` or `logout` and a server's name, and gives the whole shell command."""
    awaiting_login: set[str] = field(default_factory=set)
    """These namespaces were refused for want of a sign-in, since they last began to connect."""

    def offer_for(self, name: str) -> str:
        """Return the slash command that would help a namespace that has failed, if one would."""
        return f"/login {name}" if name in self.awaiting_login else ""
