"""Where a source of tools may keep a secret, such as an MCP server's tokens."""

from typing import Protocol


class SecretStore(Protocol):
    """Every method blocks, and raises ToolchatError if the store is unavailable."""

    def read(self, account: str) -> str | None: ...

    def write(self, account: str, value: str) -> None: ...

    def remove(self, account: str) -> bool:
        """Take an entry out, and tell whether there was one."""
