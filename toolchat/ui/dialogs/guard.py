"""Keeps a key that was already on its way, when a dialog opened, from approving anything."""

import math
from collections.abc import Callable

GUARD_SECONDS = 0.3
# A key that is held starts to repeat within this time. X11's default is 0.66 s.
REPEAT_DELAY_SECONDS = 0.7

TOO_SOON = "Too soon: wait a moment, and press it again"

# A clock returns seconds, and never goes back.
Clock = Callable[[], float]


class TypeAheadGuard:
    """Holds until it has been started, and for GUARD_SECONDS after that."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self._started_at: float | None = None

    def start(self) -> None:
        self._started_at = self.clock()

    def start_once(self) -> None:
        """Start, unless that has been done since the last reset."""
        if self._started_at is None:
            self.start()

    def reset(self) -> None:
        self._started_at = None

    @property
    def has_expired(self) -> bool:
        if self._started_at is None:
            return False
        return self.clock() - self._started_at > GUARD_SECONDS


class HeldKeyGuard(TypeAheadGuard):
    """Also holds after each press, so that a key that stays down counts once at most."""

    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self._held_until = -math.inf

    @property
    def has_expired(self) -> bool:
        return super().has_expired and self.clock() > self._held_until

    def press(self) -> bool:
        """Take note of a press, and tell whether it counts."""
        counts = self.has_expired
        now = self.clock()
        # Repeats follow each other quickly. Someone who taps the key must get through in the end.
        is_repeat = now <= self._held_until
        wait = GUARD_SECONDS if is_repeat else REPEAT_DELAY_SECONDS
        self._held_until = max(self._held_until, now + wait)
        return counts
