"""The system keyring, with a time limit on every request. Each method blocks until then."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol, TypeVar

from toolchat.core.errors import ToolchatError

Answer = TypeVar("Answer")

READ_SECONDS = 2.5
WRITE_SECONDS = 30  # This is long enough to type the password of a locked keyring.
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
    """Reads and writes toolchat's entries. Every failure is raised as KeyringError."""

    def __init__(self, backend: KeyringBackend | None = None) -> None:
        """With no backend, use whichever the `keyring` library finds on this system."""
        self._backend = backend

    def read(self, slot: Slot, seconds: float = READ_SECONDS) -> str | None:
        backend = self._load_backend()
        value = _call_within(seconds, slot, lambda: backend.get_password(_SERVICE, slot.account))
        return value or None

    def write(self, slot: Slot, value: str, seconds: float = WRITE_SECONDS) -> None:
        backend = self._load_backend()
        _call_within(seconds, slot, lambda: backend.set_password(_SERVICE, slot.account, value))
        # The null backend drops what it is given without a word.
        if self.read(slot) != value:
            raise KeyringError("did not keep it", slot)

    def remove(self, slot: Slot) -> bool:
        """Remove an entry, and tell whether there was one."""
        if self.read(slot, WRITE_SECONDS) is None:
            return False
        backend = self._load_backend()
        _call_within(WRITE_SECONDS, slot, lambda: backend.delete_password(_SERVICE, slot.account))
        return True

    def _load_backend(self) -> KeyringBackend:
        if self._backend is not None:
            return self._backend
        import keyring

        return keyring


def _call_within(seconds: float, slot: Slot, request: Callable[[], Answer]) -> Answer:
    answer: Future[Answer] = Future()

    def work() -> None:
        try:
            answer.set_result(request())
        except Exception as error:  # Each backend raises its own kinds.
            answer.set_exception(error)

    # The threads of an executor are joined at exit, which a stuck D-Bus would then hold up.
    threading.Thread(target=work, daemon=True).start()
    try:
        return answer.result(seconds)
    except TimeoutError:
        raise KeyringError("does not answer", slot) from None
    except Exception as error:
        raise KeyringError(f"is unavailable ({type(error).__name__})", slot) from None
