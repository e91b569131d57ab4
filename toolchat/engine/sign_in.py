"""Signs the user in to MCP servers, and out again."""

import asyncio
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from toolchat.config.schema import McpServer, UnusableServer
from toolchat.core.errors import ConfigError
from toolchat.engine.parts import Parts
from toolchat.toolsets.discovery import name_namespace
from toolchat.util.browser import open_in_browser

if TYPE_CHECKING:
    from toolchat.toolsets.mcp.oauth.account import Account

_LOGOUT_REPORTS = {
    "revoked": "Signed out of {}, and its tokens are revoked.",
    "removed": "Signed out of {}. Its tokens are removed here, but the server did not revoke them.",
    "absent": "You were not signed in to {}.",
}


class PendingLogin(Protocol):
    """A sign-in that waits for a browser to come back."""

    address: str
    """The user signs in here, in a browser on any machine."""

    async def paste(self, text: str) -> None:
        """Take the address to which a browser elsewhere was sent back, or raise ToolchatError."""


class SignIn:
    """A server goes by its name in its file, or by its namespace's. Failures are ToolchatError."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def list_remote(self) -> list[str]:
        """Name the loaded servers that have an address, with those that want a sign-in first."""
        namespaces = self._parts.catalog.namespaces
        names = [each.name for each in namespaces if each.source.lower().startswith("mcp: http")]
        accounts = self._parts.tool_environment.accounts
        awaiting = accounts.awaiting_login if accounts else set()
        return sorted(names, key=lambda name: (name not in awaiting, name))

    async def find(self, name: str) -> str:
        """Return the namespace of a server to which the user could sign in."""
        return (await self._open_account(name)).name

    async def log_in(self, name: str, on_pending: Callable[[PendingLogin], None]) -> None:
        """Open a browser, and wait until it comes back. This does not restart the server."""
        account = await self._open_account(name)
        from toolchat.toolsets.mcp.oauth.login import log_in

        def show_and_open(pending: PendingLogin) -> None:
            on_pending(pending)
            open_in_browser(pending.address, account.masker.child_environment())

        await log_in(account, show_and_open)

    async def log_out(self, name: str) -> str:
        """Remove a server's tokens, and return a sentence that says how that went."""
        account = await self._open_account(name)
        from toolchat.toolsets.mcp.oauth.login import log_out

        return _LOGOUT_REPORTS[await log_out(account)].format(account.name)

    async def _open_account(self, typed: str) -> "Account":
        servers = await asyncio.to_thread(self._parts.places.read_servers)
        name = await self._find_name(typed, servers)
        server = servers[name]
        environment = self._parts.tool_environment
        if isinstance(server, UnusableServer):
            raise ConfigError(environment.masker.mask(f"{name} cannot be used: {server.problem}"))
        if not server.url:
            raise ConfigError(
                f"{name} is started by a command, and only a server with a url has a sign-in."
            )

        await asyncio.to_thread(import_module, "toolchat.toolsets.mcp.oauth.login")
        from toolchat.toolsets.mcp.oauth.account import Account

        if environment.accounts is None:
            raise ConfigError("There is nowhere to keep tokens.")
        return Account(name, server, environment, environment.accounts)

    async def _find_name(
        self, typed: str, servers: Mapping[str, McpServer | UnusableServer]
    ) -> str:
        name = name_namespace(typed)
        if name in servers:
            return name
        for each in servers:
            if each.lower() == name.lower():
                return each

        sentences = [f"No MCP server is named {typed!r}."]
        if servers:
            sentences.append(f"The servers are {', '.join(sorted(servers))}.")
        else:
            sentences.append("Give its file with --mcp FILE, or its address with --mcp NAME=URL.")
        is_trusted = await asyncio.to_thread(self._parts.trust.is_trusted)
        if not is_trusted or self._parts.places.mcp.latest.untrusted:
            sentences.append("The workspace's own are off until you run `toolchat trust`.")
        raise ConfigError(" ".join(sentences))
