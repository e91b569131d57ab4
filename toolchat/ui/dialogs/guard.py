"""Keeps a key that was already on its way, when a dialog opened, from approving anything."""

from collections.abc import Callable

GUARD_SECONDS = 0.3

# A clock returns seconds, and never goes back.
Clock = Callable[[], float]


class TypeAheadGuard:
    """Holds until it has been started, and for GUARD_SECONDS after that."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._started_at: float | None = None

    def start(self) -> None:
        self._started_at = self._clock()

    def reset(self) -> None:
        self._started_at = None

    @property
    def has_expired(self) -> bool:
        if self._started_at is None:
            return False
        return self._clock() - self._started_at > GUARD_SECONDS
