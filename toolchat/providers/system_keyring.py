"""The system keyring, with a time limit on every request. Each method blocks until then."""

from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Protocol, TypeVar

from toolchat.core.errors import ToolchatError
from toolchat.util.threads import start_daemon

Answer = TypeVar("Answer")
OnWait = Callable[[str], None]
"""This is given a sentence for the user, once a keyring has not answered at once."""

READ_SECONDS = 2.5  # A keyring that takes longer is asking for its password, or is stuck.
UNLOCK_SECONDS = 120
_SERVICE = "toolchat"


@dataclass(frozen=True)
class Slot:
    """One entry in the keyring, and the environment variable that can stand in for it."""

    account: str
    variable: str


class KeyringError(ToolchatError):
    """The keyring is missing, locked or stuck."""

    def __init__(self, cause: str, slot: Slot) -> None:
        super().__init__(f"The system keyring {cause}. Set {slot.variable} instead.")


class KeyringBackend(Protocol):
    """The part of the `keyring` library that is used. Any method may raise anything, or hang."""

    def get_password(self, service: str, account: str, /) -> str | None: ...

    def set_password(self, service: str, account: str, password: str, /) -> None: ...

    def delete_password(self, service: str, account: str, /) -> None: ...


class Keyring:
    """Reads and writes toolchat's entries. Every failure is raised as KeyringError.

    Nobody is kept waiting without a word: only a request with `on_wait` outlasts an unlock prompt.
    """

    def __init__(self, backend: KeyringBackend | None = None) -> None:
        """With no backend, use whichever the `keyring` library finds on this system."""
        self._backend = backend

    def read(self, slot: Slot, on_wait: OnWait | None = None) -> str | None:
        backend = self._load_backend()
        value = _ask(lambda: backend.get_password(_SERVICE, slot.account), slot, on_wait)
        return value or None

    def write(self, slot: Slot, value: str, on_wait: OnWait | None = None) -> None:
        backend = self._load_backend()
        _ask(lambda: backend.set_password(_SERVICE, slot.account, value), slot, on_wait)
        # The null backend drops what it is given without a word.
        if self.read(slot, on_wait) != value:
            raise KeyringError("did not keep it", slot)

    def remove(self, slot: Slot, on_wait: OnWait | None = None) -> bool:
        """Remove an entry, and tell whether there was one."""
        if self.read(slot, on_wait) is None:
            return False
        backend = self._load_backend()
        _ask(lambda: backend.delete_password(_SERVICE, slot.account), slot, on_wait)
        return True

    def _load_backend(self) -> KeyringBackend:
        if self._backend is not None:
            return self._backend
        import keyring

        return keyring


def _ask(request: Callable[[], Answer], slot: Slot, on_wait: OnWait | None) -> Answer:
    answer = start_daemon(request)
    wait([answer], READ_SECONDS)
    if not answer.done() and on_wait is not None:
        on_wait(
            f"Waiting up to {UNLOCK_SECONDS} s for the system keyring. "
            f"Unlock it if it asks, or set {slot.variable} instead."
        )
        wait([answer], UNLOCK_SECONDS)

    if not answer.done():
        raise KeyringError("does not answer", slot)
    try:
        return answer.result()
    except Exception as error:  # Each backend raises its own kinds.
        raise KeyringError(f"is unavailable ({type(error).__name__})", slot) from None
