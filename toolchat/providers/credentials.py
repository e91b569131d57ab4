"""Keys and secrets: the environment first, then the system keyring."""

import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from toolchat.config.schema import Config
from toolchat.config.settings import Server, home_url, origin
from toolchat.errors import ConfigError, ToolchatError

LAUNCH_KEY = "TOOLCHAT_API_KEY"
READ_SECONDS = 2.5
WRITE_SECONDS = 30  # Long enough to type the password of a locked keyring.
_SERVICE = "toolchat"


class KeyringUnavailable(ToolchatError):
    pass


@dataclass(frozen=True)
class Key:
    value: str = ""
    source: str = "none"


@dataclass(frozen=True)
class Slot:
    """One entry in the keyring, and the variable that can stand in for it."""

    account: str
    variable: str

    def read(self, seconds: float = READ_SECONDS) -> str:
        return self._ask(lambda keyring: keyring.get_password(_SERVICE, self.account), seconds) or ""

    def write(self, value: str, seconds: float = WRITE_SECONDS) -> None:
        self._ask(lambda keyring: keyring.set_password(_SERVICE, self.account, value), seconds)
        if self.read() != value:  # The null backend drops saves silently.
            raise KeyringUnavailable(f"The system keyring did not keep it. Set {self.variable} instead.")

    def remove(self) -> bool:
        if stored := bool(self.read(WRITE_SECONDS)):
            self._ask(lambda keyring: keyring.delete_password(_SERVICE, self.account), WRITE_SECONDS)
        return stored

    def _ask(self, action: Callable[[Any], Any], seconds: float) -> Any:
        import keyring

        answer: Future[Any] = Future()

        def work() -> None:
            try:
                answer.set_result(action(keyring))
            except Exception as error:  # Each backend raises its own kinds.
                answer.set_exception(error)

        threading.Thread(target=work, daemon=True).start()  # A stuck D-Bus must not hold up the exit.
        try:
            return answer.result(seconds)
        except Exception as error:
            cause = "does not answer" if isinstance(error, TimeoutError) else f"is unavailable ({type(error).__name__})"
            raise KeyringUnavailable(f"The system keyring {cause}. Set {self.variable} instead.") from None


def key_slot(server: Server, config: Config) -> Slot:
    """The origin is part of the entry's name, so a stored key cannot follow a changed address."""
    return Slot(f"{server.name}@{origin(server.profile.base_url)}", key_variable(server, config) or LAUNCH_KEY)


def secret_slot(name: str) -> Slot:
    """For a plugin's secret, named `namespace.name`."""
    return Slot(f"secret:{name}", "TOOLCHAT_SECRET_" + re.sub(r"\W", "_", name).upper())


def key_variable(server: Server, config: Config) -> str:
    """The variable of the provider that lives at this server's origin, if one does."""
    target = origin(server.profile.base_url)
    for profile in (config.profiles[server.name], *config.profiles.values()):
        with suppress(ConfigError):
            if profile.key_env and origin(home_url(profile)) == target:
                return profile.key_env
    return ""


def find_key(server: Server, config: Config, *, at_launch: bool) -> Key:
    slot = key_slot(server, config)
    for variable in (LAUNCH_KEY if at_launch else "", key_variable(server, config)):
        if value := os.environ.get(variable, "").strip():
            return Key(checked_key(value, variable), variable)
    try:
        return Key(value, "the keyring") if (value := slot.read()) else Key()
    except KeyringUnavailable:
        return Key(source="none, and the system keyring is unavailable")


def checked_key(value: str, source: str) -> str:
    if not re.fullmatch(r"[ -~]+", value):
        raise ConfigError(f"The key from {source} is empty, or holds a line break or a non-ASCII character.")
    return value


def find_secret(name: str) -> str:
    slot = secret_slot(name)
    with suppress(KeyringUnavailable):
        return os.environ.get(slot.variable) or slot.read()
    return ""
