"""The library's store, for one server, on top of the system keyring."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock
from mcp.client.oauth import InMemoryOAuthStore, OAuthUnavailableError, StoredTokens, StoreKey
from pydantic import ValidationError

from toolchat.core.errors import ToolchatError
from toolchat.toolsets.secrets import Accounts
from toolchat.util.masking import Masker

# The library allows ten seconds for a read and a write together.
MAX_LOCK_SECONDS = 5
MIN_TOKEN_CHARS = 8

_LOCK_POLL_SECONDS = 0.01


class KeyringStore:
    """Keeps the tokens, with the registration that they belong to, in one entry of the keyring.

    All else that the library stores lasts for one sign-in, and stays in memory.
    """

    def __init__(self, entry: str, accounts: Accounts, masker: Masker) -> None:
        self._entry = entry
        self._accounts = accounts
        self._masker = masker
        self._memory = InMemoryOAuthStore()

    async def get(self, key: StoreKey) -> str | None:
        if key.kind != "tokens":
            return await self._memory.get(key)
        return await asyncio.to_thread(self._get)

    async def compare_and_set(
        self,
        key: StoreKey,
        expected: str | None,
        value: str | None,
        ttl: int | None,
    ) -> bool:
        if key.kind != "tokens":
            return await self._memory.compare_and_set(key, expected, value, ttl)
        return await asyncio.to_thread(self._compare_and_set, expected, value)

    async def check_writable(self) -> None:
        """Fail now, and not once the user has been through the browser."""
        await asyncio.to_thread(self._check_writable)

    def _get(self) -> str | None:
        with self._locked():
            value = self._accounts.secrets.read(self._entry)
        self._mask_secrets(value)
        return value

    def _compare_and_set(self, expected: str | None, value: str | None) -> bool:
        self._mask_secrets(value)
        secrets = self._accounts.secrets
        with self._locked():
            if secrets.read(self._entry) != expected:
                return False
            if value is None:
                secrets.remove(self._entry)
            else:
                secrets.write(self._entry, value)
            return True

    def _check_writable(self) -> None:
        trial = f"{self._entry}/trial"
        with self._locked():
            self._accounts.secrets.write(trial, "trial")
            self._accounts.secrets.remove(trial)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """A keyring has no transactions, and a refresh token may be good for only one use."""
        try:
            path = self._accounts.folders.ensure_data() / "tokens.lock"
            with FileLock(path).acquire(MAX_LOCK_SECONDS, poll_interval=_LOCK_POLL_SECONDS):
                yield
        except (ToolchatError, OSError) as error:
            raise OAuthUnavailableError(str(error)) from None

    def _mask_secrets(self, value: str | None) -> None:
        tokens = None
        with suppress(ValidationError):  # The library takes such a value for none.
            tokens = StoredTokens.model_validate_json(value or "").tokens
        if tokens is None:
            return

        secrets = [tokens.access_token, tokens.refresh_token, tokens.extra.get("id_token")]
        if tokens.client is not None:
            secrets.append(tokens.client.client_secret)
            secrets.append(tokens.client.extra.get("registration_access_token"))
        for secret in secrets:
            if isinstance(secret, str):
                self._masker.add(secret, MIN_TOKEN_CHARS)
