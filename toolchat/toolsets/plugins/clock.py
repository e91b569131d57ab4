"""The time that a request has left."""

import asyncio


class Clock:
    """Sets `expired` once it has run for its seconds. It does not run while it is paused."""

    def __init__(self, seconds: float) -> None:
        self._loop = asyncio.get_running_loop()
        self.expired: asyncio.Future[None] = self._loop.create_future()
        self._seconds = seconds
        self._seconds_left = seconds
        self._timer: asyncio.TimerHandle | None = None
        self._is_stopped = False

    def reset(self) -> None:
        """Give back all of the time, and pause."""
        self.set_paused(True)
        self._seconds_left = self._seconds

    def stop(self) -> None:
        self.set_paused(True)
        self._is_stopped = True

    def set_paused(self, is_paused: bool) -> None:
        if is_paused and self._timer is not None:
            self._seconds_left = self._timer.when() - self._loop.time()
            self._timer.cancel()
            self._timer = None
        elif not is_paused and self._timer is None and not self._is_stopped:
            self._timer = self._loop.call_later(self._seconds_left, self._expire)

    def _expire(self) -> None:
        self.stop()
        self.expired.set_result(None)
