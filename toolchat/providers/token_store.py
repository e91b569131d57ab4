"""Keeps the tokens of MCP servers in the system keyring."""

from toolchat.providers.system_keyring import Keyring, OnWait, Slot


class TokenStore:
    """Every method blocks, and raises KeyringError if the keyring is unavailable."""

    def __init__(self, keyring: Keyring) -> None:
        self._keyring = keyring

    def read(self, account: str, on_wait: OnWait | None = None) -> str | None:
        return self._keyring.read(_slot(account), on_wait)

    def write(self, account: str, value: str) -> None:
        self._keyring.write(_slot(account), value)

    def remove(self, account: str) -> bool:
        return self._keyring.remove(_slot(account))


def _slot(account: str) -> Slot:
    return Slot(account, "an Authorization header in the server's entry")
