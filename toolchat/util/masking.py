"""Keeps known keys out of results, the store, the log and child processes."""

import hashlib
import json
import os
import re
import threading
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from typing import Any

MASK = "[masked key]"

# Anything shorter is a placeholder such as "ollama" or "not-needed", and an ordinary word.
MIN_KEY_CHARS = 12

_KEY_VARIABLE = re.compile(
    r".*API_KEY|TOOLCHAT_SECRET_.*|OPENAI_(ADMIN_KEY|WEBHOOK_SECRET|CUSTOM_HEADERS)"
)
_SECRET_NAME = re.compile(
    r"key|token|secret|passw|credential|cookie|signature|authorization"
    r"|(?<![a-z])(auth|sig|code|jwt)(?![a-z])",
    re.IGNORECASE,
)
_SEAL_PREFIX = b"\0toolchat-key:"
_SEAL = re.compile(re.escape(_SEAL_PREFIX) + rb"[0-9a-f]{64}")


def is_secret_name(name: str) -> bool:
    """Tell whether a header, a query's parameter or a variable is named like a secret."""
    return _SECRET_NAME.search(name) is not None


class Masker:
    """Knows the keys that this run has met. Any thread may use it."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        """Start with the keys in those environment variables that are named like one."""
        self._variables = variables
        self._key_variables: set[str] = set()
        self._added: dict[str, str] = {}  # Each key has what is shown in its place.
        self._sorted: dict[str, str] = {}
        self._alphabetical: list[str] = []
        self._adding = threading.Lock()
        self.add_variables(filter(_KEY_VARIABLE.fullmatch, variables))

    def add_variables(self, names: Iterable[str]) -> None:
        """Treat the values of these environment variables as keys."""
        for name in names:
            self._key_variables.add(name)
            self.add(self._variables.get(name, "").strip())

    def add(self, key: str, min_chars: int = MIN_KEY_CHARS) -> None:
        """Mask this key from now on, also as it is spelled inside a JSON string."""
        if len(key) >= min_chars:
            self.add_between("", key, "")

    def add_between(self, before: str, secret: str, after: str) -> None:
        """Mask a secret of any length, but only where it stands between these two texts."""
        key = before + secret + after
        shown = before + MASK + after
        with self._adding:
            self._added |= {key: shown, _spell_in_json(key): _spell_in_json(shown)}

    @property
    def _keys(self) -> dict[str, str]:
        """The longest comes first, since one key may contain another."""
        with self._adding:
            if len(self._sorted) != len(self._added):
                longest_first = sorted(self._added, key=len, reverse=True)
                self._sorted = {key: self._added[key] for key in longest_first}
                self._alphabetical = sorted(self._added)
            return self._sorted

    def mask(self, text: str) -> str:
        for key, shown in self._keys.items():
            text = text.replace(key, shown)
        return text

    def mask_values(self, value: Any) -> Any:
        """Mask a copy of JSON data value by value, since escaping could hide a key."""
        if isinstance(value, str):
            return self.mask(value)
        if isinstance(value, list):
            return [self.mask_values(item) for item in value]
        if isinstance(value, dict):
            return {self.mask(key): self.mask_values(item) for key, item in value.items()}
        return value

    def find_safe_cut(self, text: str) -> int:
        """Return how much of a growing text can be masked now. The rest may yet become a key."""
        keys = self._keys
        longest = next(iter(keys), "")
        starts = range(max(0, len(text) - len(longest) + 1), len(text))
        cut = next((start for start in starts if self._begins_key(text[start:])), len(text))
        # What looks like the start of one key can be the end of another.
        straddling = (text.find(key, max(0, cut - len(key) + 1)) for key in keys)
        return min([cut, *(start for start in straddling if start >= 0)])

    def _begins_key(self, text: str) -> bool:
        """A tapped program may bring a new key with each request, so not every one is tried."""
        keys = self._alphabetical
        position = bisect_right(keys, text)
        return position < len(keys) and keys[position].startswith(text)

    def holds_key(self, data: bytes) -> bool:
        """Tell whether `mask` would hide something in a file with these bytes."""
        return any(os.fsencode(key) in data for key in self._keys)

    def child_environment(self) -> dict[str, str]:
        """Return the environment variables, less every one that holds a key."""
        return {
            name: value
            for name, value in self._variables.items()
            if name not in self._key_variables and self.mask(value) == value
        }

    def list_inheritable(self) -> dict[str, str | None]:
        """Return what an env file may refer to, with None for a variable that holds an API key.

        Unlike `child_environment`, this does not change as the file's own secrets are masked.
        """
        values = (self._variables.get(name, "").strip() for name in self._key_variables)
        api_keys = [value for value in values if len(value) >= MIN_KEY_CHARS]
        inheritable: dict[str, str | None] = dict(self._variables)
        for name, value in self._variables.items():
            if name in self._key_variables or any(key in value for key in api_keys):
                inheritable[name] = None
        return inheritable

    def seal(self, data: bytes) -> bytes:
        """Swap each key for its hash, in a file that has to come back byte for byte."""
        # One pass, or a key could be found inside another's seal.
        sealable = re.compile(b"|".join(map(re.escape, self._list_sealable())))
        return sealable.sub(lambda found: _seal_of(found[0]), data)

    def unseal(self, data: bytes) -> bytes | None:
        """Reverse `seal`, or return None if the data held a key that is no longer known."""
        originals = self._map_seals()
        if any(seal[0] not in originals for seal in _SEAL.finditer(data)):
            return None
        return _SEAL.sub(lambda seal: originals[seal[0]], data)

    def unseal_or_mask(self, data: bytes) -> bytes:
        """Reverse `seal`, with the mask in place of each key that is no longer known."""
        originals = self._map_seals()
        return _SEAL.sub(lambda seal: originals.get(seal[0], MASK.encode()), data)

    def _list_sealable(self) -> list[bytes]:
        # A file's own copy of the prefix is sealed like a key, so that it cannot pass for a seal.
        return [*map(os.fsencode, self._keys), _SEAL_PREFIX]

    def _map_seals(self) -> dict[bytes, bytes]:
        return {_seal_of(original): original for original in self._list_sealable()}


def _spell_in_json(text: str) -> str:
    return json.dumps(text)[1:-1]


def _seal_of(original: bytes) -> bytes:
    return _SEAL_PREFIX + hashlib.sha256(original).hexdigest().encode()
