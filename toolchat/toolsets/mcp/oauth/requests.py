"""Adds a stored token to a server's requests, and says when the user has to sign in."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

import httpx2
from mcp.client.oauth import (
    AuthorizationRequiredError,
    Challenge,
    OAuthError,
    OAuthUnavailableError,
)
from mcp.shared.inbound import MCP_METHOD_HEADER

from toolchat.config.schema import McpServer
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.mcp.oauth.account import Account, has_own_authorization
from toolchat.toolsets.mcp.oauth.errors import RefusalError, quote_description
from toolchat.util.network.failures import find_cause

_Flow = AsyncGenerator[httpx2.Request, httpx2.Response]


async def create_auth(
    name: str,
    config: McpServer,
    environment: ToolEnvironment,
) -> httpx2.Auth | None:
    """Return what authorizes the requests to an HTTP or SSE server. It never opens a browser."""
    accounts = environment.accounts
    if accounts is None:
        return None
    accounts.awaiting_login.discard(name)
    if has_own_authorization(config):
        return None
    return _StoredTokenAuth(Account(name, config, environment, accounts))


def explain_refusal(error: BaseException) -> str | None:
    """If the error means that the user has to sign in, or that doing so failed, say so."""
    if isinstance(error, BaseExceptionGroup):
        explanations = (explain_refusal(each) for each in error.exceptions)
        return next(filter(None, explanations), None)
    refusal = find_cause(error, RefusalError)
    return None if refusal is None else str(refusal)


class _StoredTokenAuth(httpx2.Auth):
    """It leaves the keyring alone unless the user has signed in to this server."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._probe_challenge: Challenge | None = None

    async def async_auth_flow(self, request: httpx2.Request) -> _Flow:
        account = self._account
        # Another toolchat may have signed in or out since the last request.
        issuer = await asyncio.to_thread(account.notes.read_issuer)
        if issuer is None:
            response = yield request
            challenge = self._find_challenge(request, response)
            if challenge is not None:
                raise await self._ask_for_login("the server needs a sign-in", challenge)
            return

        account.issuer = issuer
        try:
            await account.prepare()
            async with aclosing(account.auth.async_auth_flow(request)) as flow:
                response = yield await anext(flow)
                while True:
                    response = yield await flow.asend(response)
        except StopAsyncIteration:
            return
        except AuthorizationRequiredError as error:
            raise await self._ask_for_login(_describe_need(error), error.challenge) from None
        except OAuthUnavailableError as error:
            cause = account.explain(error)
            raise RefusalError(f"the sign-in is kept, but cannot be used now. {cause}") from None
        except OAuthError as error:
            raise RefusalError(f"the sign-in cannot be used. {account.explain(error)}") from None

    def _find_challenge(
        self,
        request: httpx2.Request,
        response: httpx2.Response,
    ) -> Challenge | None:
        """An older server may refuse the probe for a newer protocol, and yet need no sign-in."""
        challenge = Challenge.from_response(response, self._account.config.url)
        if request.headers.get(MCP_METHOD_HEADER) == "server/discover":
            self._probe_challenge = challenge
            return None
        if challenge is None and response.is_client_error:  # The older handshake has failed too.
            challenge = self._probe_challenge
        self._probe_challenge = None
        return challenge

    async def _ask_for_login(self, need: str, challenge: Challenge | None) -> RefusalError:
        account = self._account
        name = account.name
        account.accounts.awaiting_login.add(name)
        if challenge is not None:
            await asyncio.to_thread(account.notes.add_challenge, challenge)
            need += quote_description(account.masker.mask(_find_details(challenge)))

        command = account.accounts.write_command("login", name)
        message = f"{need}. Run `{command}`, or /login {name} in the chat."
        if account.config.headers and account.issuer is None:
            message += " If the server takes a key instead, check the headers in its entry."
        return RefusalError(account.masker.mask(message))


def _describe_need(error: AuthorizationRequiredError) -> str:
    if error.reason == "insufficient_scope":
        return "the server asks for more scopes than the sign-in has"
    return "the sign-in has expired, or was revoked"


def _find_details(challenge: Challenge) -> str:
    if challenge.insufficient_scope:
        return " ".join(challenge.scopes)
    return challenge.params.get("error_description", "")
