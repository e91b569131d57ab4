"""Looks a key up in the background, for as long as a locked keyring asks for its password."""

import asyncio
from concurrent import futures
from typing import Any, Protocol

from toolchat.core.broadcast import Subscriber
from toolchat.core.events import Notice
from toolchat.providers.credentials import Key
from toolchat.providers.system_keyring import OnWait
from toolchat.util.masking import Masker
from toolchat.util.threads import finish_in_thread, start_daemon


class KeyFinder(Protocol):
    def __call__(self, *, on_wait: OnWait) -> Key: ...


class KeyLookup:
    """One look-up, which starts at once. All who wait for it share one unlock prompt."""

    def __init__(self, find_key: KeyFinder, masker: Masker, publish: Subscriber) -> None:
        self._find_key = find_key
        self._masker = masker
        self._publish = publish
        self._has_told_user = False
        self._delay: futures.Future[str] = futures.Future()
        """If the keyring does not answer at once, this gets a sentence that says so."""
        self._key = start_daemon(self._find_and_mask)

    @property
    def is_done(self) -> bool:
        return self._key.done()

    async def wait(self, *, outlast_prompt: bool) -> Key | None:
        """Return the key, or None if the keyring is slow and is not to be waited for.

        A cancellation gives a keyring its few seconds, since what is stored next may hold the key.
        Once the keyring is known to be slow, a cancellation takes effect at once.
        """
        was_slow = self._delay.done()
        await finish_in_thread(self._wait_for_key_or_delay)
        if self._key.done():
            return self._key.result()
        if not outlast_prompt:
            return None

        # One who joins later has typed something since, and is told again.
        if was_slow or not self._has_told_user:
            self._has_told_user = True
            self._publish(Notice(self._delay.result(), "warning"))
        return await asyncio.wrap_future(self._key)

    def _find_and_mask(self) -> Key:
        key = self._find_key(on_wait=self._delay.set_result)
        self._masker.add(key.value)
        return key

    def _wait_for_key_or_delay(self) -> None:
        either: list[futures.Future[Any]] = [self._key, self._delay]
        futures.wait(either, return_when=futures.FIRST_COMPLETED)
