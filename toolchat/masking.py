"""Keeps known keys out of results, the store, logs and child processes."""

import hashlib
import json
import os
import re
from collections.abc import Iterable

MASK = "[masked key]"
SHORTEST_KEY = 12  # Placeholders such as "ollama" or "not-needed" are ordinary words.
_KEY_VARIABLE = re.compile(r".*API_KEY|TOOLCHAT_SECRET_.*|OPENAI_(ADMIN_KEY|WEBHOOK_SECRET|CUSTOM_HEADERS)")
_SEAL = b"\0toolchat-key:"


class Masker:
    def __init__(self, key_variables: Iterable[str] = ()) -> None:
        self._variables = {*key_variables, *filter(_KEY_VARIABLE.fullmatch, os.environ)}
        self._keys: list[str] = []
        for name in self._variables:
            self.add(os.environ.get(name, "").strip())

    def add(self, key: str) -> None:
        if len(key) >= SHORTEST_KEY:
            spellings = {key, json.dumps(key)[1:-1], *self._keys}
            self._keys = sorted(spellings, key=len, reverse=True)  # One key may contain another.

    def mask(self, text: str) -> str:
        for key in self._keys:
            text = text.replace(key, MASK)
        return text

    def child_environment(self) -> dict[str, str]:
        return {
            name: value
            for name, value in os.environ.items()
            if name not in self._variables and self.mask(value) == value
        }

    def seal(self, data: bytes) -> bytes:
        """Swap each key for its hash, in a file that has to come back byte for byte."""
        for key in self._keys:
            data = data.replace(os.fsencode(key), _sealed(key))
        return data

    def unseal(self, data: bytes) -> bytes | None:
        """None if the data held a key that is no longer known."""
        for key in self._keys:
            data = data.replace(_sealed(key), os.fsencode(key))
        return None if _SEAL in data else data


def _sealed(key: str) -> bytes:
    return _SEAL + hashlib.sha256(os.fsencode(key)).hexdigest().encode()
