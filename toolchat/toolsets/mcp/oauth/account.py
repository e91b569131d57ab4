"""The user's account at one server, set up as the server's entry says."""

import asyncio
import hashlib
import logging
from dataclasses import replace
from functools import cached_property, partial
from urllib.parse import urlsplit

import httpx2
from mcp.client.oauth import (
    AuthContext,
    OAuthApp,
    OAuthError,
    OAuthSteps,
    OAuthUnavailableError,
    RegisteredClient,
    ServerSettings,
    UserAuth,
)

from toolchat.config.schema import McpServer
from toolchat.core.errors import ToolchatError
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.mcp.oauth.errors import describe_failure, quote_description
from toolchat.toolsets.mcp.oauth.notes import Notes
from toolchat.toolsets.mcp.oauth.store import MIN_TOKEN_CHARS, KeyringStore
from toolchat.toolsets.secrets import Accounts
from toolchat.util.network.certificates import Certificates, load_certificates
from toolchat.util.network.routing import AsyncRoutedTransport
from toolchat.util.threads import start_daemon

# With no handler, the library's warnings would be printed over the screen.
logging.getLogger("mcp.client.oauth").addHandler(logging.NullHandler())


def has_own_authorization(config: McpServer) -> bool:
    """Tell whether an entry gives an Authorization header, or a name and password for one."""
    if "@" in urlsplit(config.url).netloc:
        return True
    return any(name.lower() == "authorization" and value for name, value in config.headers.items())


class Account:
    """It belongs to the server's whole address, so tokens cannot follow a changed entry."""

    def __init__(
        self,
        name: str,
        config: McpServer,
        environment: ToolEnvironment,
        accounts: Accounts,
    ) -> None:
        self.name = name
        self.config = config
        self.masker = environment.masker
        self.masker.add(config.oauth.client_secret, MIN_TOKEN_CHARS)
        self.issuer: str | None = None
        """The entry's client is shown to this authorization server, and to no other."""
        self.accounts = accounts
        self._environment = environment
        self._certificates: Certificates | None = None

        digest = hashlib.sha256(config.url.encode(errors="replace")).hexdigest()[:32]
        self._entry = f"mcp@{urlsplit(config.url).hostname}/{digest}"
        self.notes = Notes(accounts.folders, digest)
        self.store = KeyringStore(self._entry, accounts, self.masker)

    @cached_property
    def auth(self) -> UserAuth:
        """It has no way to open a browser. `prepare` must come before its first use."""
        return self.create_auth(OAuthSteps())

    def create_auth(self, steps: OAuthSteps) -> UserAuth:
        app = OAuthApp(
            "toolchat",
            store=self.store,
            server_settings=self._find_settings,
            steps=steps,
            http_client_factory=self.create_http_client,
        )
        return app.auth(self.config.url, user_id="local")

    async def prepare(self) -> None:
        """Once, load the certificates and give the user time to unlock the keyring."""
        if self._certificates is not None:
            return
        loop = asyncio.get_running_loop()
        notify = self._environment.console.notify

        def on_wait(text: str) -> None:
            loop.call_soon_threadsafe(notify, text, "warning")

        read = partial(self.accounts.secrets.read, self._entry, on_wait)
        try:
            await asyncio.wrap_future(start_daemon(read))
        except ToolchatError as error:
            raise OAuthUnavailableError(str(error)) from None
        self._certificates = await asyncio.to_thread(load_certificates, self._environment.variables)

    def explain(self, error: OAuthError) -> str:
        """Give the cause of a failure, masked and with no full stop."""
        description = self.masker.mask(error.description or "")
        return self.masker.mask(describe_failure(error)) + quote_description(description)

    async def _find_settings(self, _context: AuthContext) -> ServerSettings:
        oauth = self.config.oauth
        port = oauth.callback_port
        settings = ServerSettings(
            scopes=" ".join(oauth.scopes).split() or None,
            redirect_uri=f"http://127.0.0.1:{port}/{{issuer_hash}}/callback",
        )
        if not oauth.client_id or self.issuer is None:
            return settings

        client = RegisteredClient(
            issuer=self.issuer,
            client_id=oauth.client_id,
            client_secret=oauth.client_secret or None,
        )
        # Clients that were registered for Claude Code have this address.
        return replace(
            settings,
            client=client,
            redirect_uri=f"http://localhost:{port}/callback",
            allow_fixed_redirect_uri=True,
        )

    def create_http_client(self) -> httpx2.AsyncClient:
        assert self._certificates is not None
        transport = AsyncRoutedTransport(self._environment.variables, self._certificates)
        return httpx2.AsyncClient(transport=transport)
