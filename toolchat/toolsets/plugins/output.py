"""What a host prints: decoded, masked, bounded, and passed on at a steady rate."""

import asyncio
import codecs
from collections.abc import Callable

from toolchat.sdk.printed import MAX_PRINTED_CHARS
from toolchat.util.formatting import pluralize
from toolchat.util.masking import Masker

INTERVAL_SECONDS = 0.05
# Of what is printed within one interval, only this much of the end is passed on.
MAX_BURST_CHARS = 100_000

OutputHandler = Callable[[str], None]


class Output:
    """Holds the end of what was printed for one request, or while a host was ending."""

    def __init__(self, masker: Masker, show: OutputHandler | None = None) -> None:
        self._masker = masker
        self._show = show
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._held = ""
        self._tail = ""
        self._unshown = ""
        self._skipped_chars = 0
        self._timer: asyncio.TimerHandle | None = None

    def feed(self, data: bytes | bytearray) -> None:
        text = self._held + self._decoder.decode(data)
        cut = self._masker.find_safe_cut(text)
        self._held = text[cut:]
        self._add(text[:cut])
        if self._timer is None:
            self._show_and_wait()

    def flush(self) -> None:
        """Pass on all that can be masked by now, without waiting for the interval."""
        if self._skipped_chars:
            skipped = pluralize(self._skipped_chars, "character")
            self._unshown = f"\n[{skipped} came too fast to show]\n{self._unshown}"
        if self._unshown and self._show is not None:
            self._show(self._unshown)
        self._unshown = ""
        self._skipped_chars = 0

    def finish(self, traceback: str = "") -> str:
        """Pass on the rest, and then a traceback. Return the end of the output, and that too."""
        self._add(self._held + self._decoder.decode(b"", final=True))
        self._held = ""
        if traceback and self._tail and not self._tail.endswith("\n"):
            traceback = f"\n{traceback}"
        traceback = self._masker.mask(traceback)
        self._unshown += traceback
        self.flush()
        self.mute()
        return (self._tail + traceback).strip()

    def mute(self) -> None:
        self._show = None

    def _add(self, text: str) -> None:
        # Masking comes before cutting, which could leave half a key unrecognised.
        masked = self._masker.mask(text)
        self._tail = (self._tail + masked)[-MAX_PRINTED_CHARS:]
        unshown = self._unshown + masked
        self._skipped_chars += max(0, len(unshown) - MAX_BURST_CHARS)
        self._unshown = unshown[-MAX_BURST_CHARS:]

    def _show_and_wait(self) -> None:
        self._timer = None
        if self._unshown:
            self.flush()
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(INTERVAL_SECONDS, self._show_and_wait)
