"""Finds keys and secrets: in the environment first, then in the system keyring."""

import re
from dataclasses import dataclass, field

from toolchat.config.schema import Config, Profile
from toolchat.config.server import Server, home_url, url_origin
from toolchat.core.errors import ConfigError
from toolchat.providers.system_keyring import Keyring, KeyringError, OnWait, Slot
from toolchat.util.environment import Environment

__all__ = [
    "LAUNCH_KEY_VARIABLE",
    "Credentials",
    "Key",
    "Keyring",
    "KeyringError",
    "Slot",
    "check_key",
]

# This variable's key goes to the server that toolchat was launched with, and to no other.
LAUNCH_KEY_VARIABLE = "TOOLCHAT_API_KEY"

_FROM_KEYRING = "the keyring"


@dataclass(frozen=True)
class Key:
    """A server's key, whose value is empty if there is none."""

    value: str = field(default="", repr=False)
    source: str = "none"
    """The source tells the user where the key came from."""


def check_key(value: str, source: str) -> str:
    """Return a key that can go into an HTTP header, or raise ConfigError without showing it."""
    if not re.fullmatch(r"[ -~]+", value):
        raise ConfigError(
            f"The key from {source} is empty, or holds a line break or a non-ASCII character."
        )
    return value


class Credentials:
    """The keys of servers and the secrets of plugins.

    A method that reaches the keyring can block for seconds, so call it off the event loop.
    With `on_wait` it can block for minutes, so call it in a thread that `start_daemon` made.
    """

    def __init__(self, config: Config, environment: Environment, keyring: Keyring) -> None:
        self._config = config
        self._variables = environment.variables
        self._keyring = keyring

    def key_slot(self, server: Server) -> Slot:
        # The origin is part of the entry's name, so a stored key cannot follow a changed address.
        account = f"{server.name}@{url_origin(server.profile.base_url)}"
        return Slot(account, self.key_variable(server) or LAUNCH_KEY_VARIABLE)

    def secret_slot(self, full_name: str) -> Slot:
        """Return the slot of a plugin's secret, whose full name is `namespace.name`."""
        suffix = re.sub(r"\W", "_", full_name).upper()
        return Slot(f"secret:{full_name}", f"TOOLCHAT_SECRET_{suffix}")

    def key_variable(self, server: Server) -> str | None:
        """Name the key variable of the provider that lives at this server's origin, if one does."""
        origin = url_origin(server.profile.base_url)
        # A profile that is about to be saved is not in the config yet.
        own_profile = self._config.profiles.get(server.name, Profile())
        for profile in (own_profile, *self._config.profiles.values()):
            if profile.key_env and self._lives_at(profile, origin):
                return profile.key_env
        return None

    def find_key(self, server: Server, *, at_launch: bool, on_wait: OnWait | None = None) -> Key:
        """Find a server's key. `at_launch` says that toolchat was launched with this server."""
        variables = [self.key_variable(server)]
        if at_launch:
            variables.insert(0, LAUNCH_KEY_VARIABLE)
        for variable in filter(None, variables):
            value = self._variables.get(variable, "").strip()
            if value:
                return Key(check_key(value, variable), variable)

        try:
            stored = self._keyring.read(self.key_slot(server), on_wait)
        except KeyringError:
            return Key(source="none, and the system keyring is unavailable")
        if stored is None:
            return Key()
        return Key(stored, _FROM_KEYRING)

    def find_secret(self, namespace: str, name: str, on_wait: OnWait | None = None) -> str | None:
        """Find a plugin's secret. A keyring that is unavailable counts as not having it."""
        slot = self.secret_slot(f"{namespace}.{name}")
        try:
            return self._variables.get(slot.variable) or self._keyring.read(slot, on_wait)
        except KeyringError:
            return None

    def secret_source(self, slot: Slot, on_wait: OnWait | None = None) -> str | None:
        """Say where a secret comes from, or return None if it is not set. Raises KeyringError."""
        if self._variables.get(slot.variable):
            return slot.variable
        if self._keyring.read(slot, on_wait) is not None:
            return _FROM_KEYRING
        return None

    def store(self, slot: Slot, value: str, on_wait: OnWait | None = None) -> None:
        """Put a key or a secret into the keyring, or raise KeyringError."""
        self._keyring.write(slot, value, on_wait)

    def remove(self, slot: Slot, on_wait: OnWait | None = None) -> bool:
        """Take an entry out of the keyring, and tell whether there was one. Raises KeyringError."""
        return self._keyring.remove(slot, on_wait)

    def check_keyring(self) -> None:
        """Raise KeyringError unless the keyring answers."""
        self._keyring.read(Slot("doctor", f"a provider's variable or {LAUNCH_KEY_VARIABLE}"))

    def _lives_at(self, profile: Profile, origin: str) -> bool:
        try:
            return url_origin(home_url(profile, self._variables)) == origin
        except ConfigError:  # A mistake in a profile matters only once that profile is chosen.
            return False
