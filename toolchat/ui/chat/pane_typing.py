"""Tells a pane's letter keys from a message that is typed while the pane has the focus."""

import time
from collections.abc import Container

from textual.events import Key

from toolchat.ui.keys import latin_key
from toolchat.ui.keys_ahead import KeysAhead

# Letters that come closer together than this belong to one word.
WORD_GAP_SECONDS = 1.0

# These keys copy, run or open something, so each waits a moment to see whether a word follows.
_ACTING_KEYS = ("y", "c", "r", "i", "w")
HESITATION_SECONDS = 0.25


class PaneTyping:
    """Remembers the letters that a pane has taken as keys, in case they turn out to be a word."""

    def __init__(self) -> None:
        self._letters = ""
        self._typed_at = 0.0

    async def is_text(self, key: Key, bound: Container[str], ahead: KeysAhead) -> bool:
        """A key is text if the pane does not bind it, or if it starts a word with such a key."""
        if not _is_bound_letter(key, bound):
            return _is_unbound_text(key, bound)
        is_acting = (latin_key(key.key) or key.key) in _ACTING_KEYS
        later = await ahead.find(
            lambda each: not _is_bound_letter(each, bound),
            HESITATION_SECONDS if is_acting else 0,
        )
        return later is not None and _is_unbound_text(later, bound)

    def record(self, key: Key) -> None:
        """Note a key that goes to the pane. Any but a letter ends the word."""
        letters = self.take_letters()
        if _is_letter(key):
            self._letters = f"{letters}{key.character}"
            self._typed_at = time.monotonic()

    def take_letters(self) -> str:
        """Return, once, the start of the word that is being typed."""
        letters = self._letters
        self._letters = ""
        return letters if time.monotonic() - self._typed_at < WORD_GAP_SECONDS else ""


def _is_letter(key: Key) -> bool:
    return key.character is not None and key.character.isalpha()


def _is_bound(key: Key, bound: Container[str]) -> bool:
    return key.key in bound or latin_key(key.key) in bound


def _is_bound_letter(key: Key, bound: Container[str]) -> bool:
    return _is_letter(key) and _is_bound(key, bound)


def _is_unbound_text(key: Key, bound: Container[str]) -> bool:
    return key.is_printable and not _is_bound(key, bound)
