"""A server that `--mcp NAME=COMMAND` or `--mcp NAME=URL` gives, with no file.

The first paint waits for this module, so it must stay cheap to import.
"""

import re
import shlex
from dataclasses import dataclass

from toolchat.config.schema import McpServer

_URL = re.compile(r"[a-z][a-z0-9+]*://\S*", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.ASCII | re.DOTALL)


@dataclass(frozen=True)
class InlineServer:
    """A session stores this, so its fields never change."""

    name: str
    target: str

    @classmethod
    def parse(cls, written: str) -> "InlineServer":
        """Raise ValueError with the reason, which never repeats the command."""
        name, _, target = written.partition("=")
        if not name.strip():
            raise ValueError("give the server a name, as in NAME=COMMAND")
        server = cls(name.strip(), target.strip())
        server.read_target()
        return server

    def __str__(self) -> str:
        return f"{self.name}={self.target}"

    def without_secrets(self) -> "InlineServer":
        """Mask word by word, since quotes can keep a masker from recognising a secret."""
        from toolchat.config.mcp.secrets import hide_in_words

        try:
            words = self._split()
        except ValueError:
            return self
        hidden = hide_in_words(words)
        return self if hidden == words else InlineServer(self.name, " ".join(hidden))

    def _split(self) -> list[str]:
        return [self.target] if _URL.fullmatch(self.target) else shlex.split(self.target)

    def read_target(self) -> McpServer:
        if _URL.fullmatch(self.target):
            return McpServer(url=self.target)
        try:
            words = self._split()
        except ValueError:
            raise ValueError("its command has a quote that is not closed, or ends in \\") from None
        env = {}
        while words and _ASSIGNMENT.fullmatch(words[0]):
            name, _, value = words.pop(0).partition("=")
            env[name] = value
        if not words or not words[0]:
            raise ValueError("write a command or an address after the =")
        return McpServer(command=words[0], args=words[1:], env=env)
