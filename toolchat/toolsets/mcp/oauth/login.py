"""Takes the user through a browser to sign in, and signs out again."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal
from urllib.parse import parse_qs, urlsplit

import httpx2
from mcp.client.oauth import (
    Challenge,
    Discovery,
    OAuthError,
    OAuthSteps,
    PendingAuthorization,
    RegisteredClient,
    StepContext,
    authorize_in_browser,
)

from toolchat.core.errors import ToolchatError
from toolchat.toolsets.mcp.oauth.account import Account, has_own_authorization
from toolchat.util.urls import MAX_PORT

MAX_BROWSER_SECONDS = 600

LogoutOutcome = Literal["revoked", "removed", "absent"]


class PendingLogin:
    """A sign-in that waits for a browser to come back from `address`."""

    def __init__(self, account: Account, pending: PendingAuthorization, listener: str) -> None:
        self._account = account
        self.address = pending.url
        self._state = pending.state
        self._listener = httpx2.URL(listener)

    async def paste(self, text: str) -> None:
        """Take the address to which a browser elsewhere was sent back, or raise ToolchatError."""
        address = "".join(text.split()).strip("\"'<>")  # A terminal may have wrapped it.
        if "://" not in address.partition("?")[0]:  # Some browsers hide the scheme.
            address = f"http://{address}"
        try:
            parts = urlsplit(address)
            self._check(parse_qs(parts.query))
            # Whichever host was pasted, it goes to our own listener.
            url = self._listener.copy_with(path=parts.path, query=parts.query.encode("ascii"))
        except (ValueError, httpx2.InvalidURL):
            raise ToolchatError("That is not an address. Copy it from the browser.") from None

        with suppress(httpx2.TransportError):  # The listener is gone if a browser came first.
            async with self._account.create_http_client() as client:
                await client.get(url)

    def _check(self, query: dict[str, list[str]]) -> None:
        if "code" not in query and "error" not in query:
            raise ToolchatError(
                "That has no code in it. Sign in first, and then paste the whole address of the "
                "page that does not load."
            )
        if query.get("state") != [self._state]:
            raise ToolchatError("That address is cut short, or is from another attempt to sign in.")


class _ObservedSteps(OAuthSteps):
    """The library passes on only a loopback address, which is of no use on another machine."""

    pending: PendingAuthorization

    async def get_client(
        self,
        ctx: StepContext,
        discovery: Discovery,
        scopes: Sequence[str],
        /,
    ) -> RegisteredClient:
        """Register anew, unless the server has only asked for more scopes.

        One that has forgotten the client says so only in the browser, and never sends it back.
        """
        if ctx.challenge is None or not ctx.challenge.insufficient_scope:
            ctx = replace(ctx, reusable_client=None)
        return await super().get_client(ctx, discovery, scopes)

    async def start_authorization(
        self,
        ctx: StepContext,
        discovery: Discovery,
        client: RegisteredClient,
        scopes: Sequence[str],
        /,
        **params: str | None,
    ) -> PendingAuthorization:
        self.pending = await super().start_authorization(ctx, discovery, client, scopes, **params)
        return self.pending


async def log_in(account: Account, on_pending: Callable[[PendingLogin], None]) -> None:
    """Sign in, or raise ToolchatError and leave an earlier sign-in as it was."""
    try:
        await _log_in(account, on_pending)
    except OAuthError as error:
        raise ToolchatError(f"Not signed in to {account.name}. {account.explain(error)}.") from None


async def _log_in(account: Account, on_pending: Callable[[PendingLogin], None]) -> None:
    if has_own_authorization(account.config):
        raise OAuthError(
            "Its entry has an Authorization header or a password, which is sent in place of any "
            "token. Take that out first"
        )
    if not 0 <= account.config.oauth.callback_port <= MAX_PORT:
        raise OAuthError(f"Its oauth.callback_port must be a port, from 1 to {MAX_PORT}")
    await account.prepare()
    await account.store.check_writable()
    challenge = await asyncio.to_thread(account.notes.read_challenge)
    if challenge is not None:
        challenge = Challenge(server_url=account.config.url, params=challenge.params)
    if account.config.oauth.client_id:
        account.issuer = await _find_issuer_of_client(account, challenge)

    steps = _ObservedSteps()

    async def announce(listener: str) -> None:
        on_pending(PendingLogin(account, steps.pending, listener))

    auth = account.create_auth(steps)
    await authorize_in_browser(auth, challenge, open_url=announce, timeout=MAX_BROWSER_SECONDS)
    issuer = steps.pending.discovery.authorization_server.issuer
    await asyncio.to_thread(account.notes.record_login, issuer)


async def _find_issuer_of_client(account: Account, challenge: Challenge | None) -> str:
    """An entry does not say where its client is registered, so the first sign-in settles that."""
    context = StepContext(
        server_url=account.config.url,
        challenge=challenge,
        http_client_factory=account.create_http_client,
    )
    issuer = (await OAuthSteps().discover(context)).authorization_server.issuer
    earlier = await asyncio.to_thread(account.notes.read_issuer)
    if earlier not in (None, issuer):
        logout = account.accounts.write_command("logout", account.name)
        raise OAuthError(
            f"The server now names {issuer} to sign in at, but the client in its entry is for "
            f"{earlier}. If you expected that, run `{logout}` first"
        )
    return issuer


async def log_out(account: Account) -> LogoutOutcome:
    """Remove the tokens, and have them revoked if that can be done. Raises ToolchatError."""
    account.issuer = await asyncio.to_thread(account.notes.read_issuer)
    # This comes first, so that no token is sent again even if the keyring is out of reach.
    await asyncio.to_thread(account.notes.clear)
    try:
        await account.prepare()
        had_tokens = await account.auth.get_tokens() is not None
        is_revoked = await account.auth.delete_tokens()
    except OAuthError as error:
        raise ToolchatError(
            f"No token is sent to {account.name}, but none was removed. {account.explain(error)}."
        ) from None
    if is_revoked:
        return "revoked"
    return "removed" if had_tokens or account.issuer else "absent"
