"""Turns the signals that end a program into an orderly exit, which cannot take for ever.

Handlers belong to the process, so their state does too. Only the entry point calls `catch`.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from types import FrameType

# Supervisors commonly kill ten seconds after they have asked.
MAX_SECONDS_AFTER_SIGNAL = 8
MAX_SECONDS_TO_CLOSE = 30
# A wrapper that passes Ctrl+C on makes one press arrive twice.
_ECHO_SECONDS = 1

_STDERR = 2
ENDING_SIGNALS = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM")
KEYBOARD_SIGNALS = ("SIGINT", "SIGQUIT")


class _Shutdown:
    def __init__(self) -> None:
        self.is_catching = False
        self.status: int | None = None
        self.statuses_by_signal: dict[int, int] = {}
        self.status_if_cut_short = 1
        self.began_at = 0.0
        self.stoppers: list[Callable[[], object]] = []


_shutdown = _Shutdown()


def catch() -> None:
    """From now on, a signal calls the stoppers, or raises KeyboardInterrupt if there are none."""
    _shutdown.is_catching = True
    for number in _find_unignored(ENDING_SIGNALS):
        signal.signal(number, _handle)


def set_status(number: int, status: int) -> None:
    """Have a signal call for this exit status, in place of 128 plus its number."""
    _shutdown.statuses_by_signal[number] = status


def keep_status(status: int) -> None:
    """Exit with this status even if closing has to be cut short, unless a signal has come."""
    _shutdown.status_if_cut_short = status


def exit_status() -> int | None:
    """Return the status that the first signal calls for, if there was one."""
    return _shutdown.status


@contextmanager
def stopping_with(stop: Callable[[], object]) -> Iterator[None]:
    """Have a signal call `stop`, once. It can interrupt any code, so it should only ask."""
    _shutdown.stoppers.append(stop)
    try:
        yield
    finally:
        _shutdown.stoppers.remove(stop)


def leaving_keys_to_child() -> AbstractContextManager[None]:
    """While a child has the terminal, the signals from its keys are meant for it alone."""
    # A child would inherit SIG_IGN, but not a handler.
    return handling(KEYBOARD_SIGNALS, lambda *_: None)


@contextmanager
def handling(names: tuple[str, ...], handle: Callable[[int, object], None]) -> Iterator[None]:
    """Have these signals call another handler for a while."""
    earlier = {number: signal.signal(number, handle) for number in _find_unignored(names)}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def stop_as_for(number: int) -> None:
    """Begin to end as this signal would have it, unless that has begun."""
    if _shutdown.status is not None:
        return
    _shutdown.status = _shutdown.statuses_by_signal.get(number, 128 + number)
    _shutdown.began_at = time.monotonic()
    _give_up_after(MAX_SECONDS_AFTER_SIGNAL)
    if not _shutdown.stoppers:
        raise KeyboardInterrupt
    for stop in list(_shutdown.stoppers):
        stop()


def limit_closing() -> None:
    """Note that toolchat has begun to close, so that it exits even if that gets stuck."""
    _give_up_after(MAX_SECONDS_TO_CLOSE)


def _find_unignored(names: tuple[str, ...]) -> list[int]:
    """Leave out what this system lacks, and what nohup or a shell has told us to ignore."""
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    return [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]


def _handle(number: int, _frame: FrameType | None) -> None:
    is_repeat = _shutdown.status is not None
    if is_repeat and number == signal.SIGINT:
        if time.monotonic() - _shutdown.began_at > _ECHO_SECONDS:
            _give_up()
    else:
        stop_as_for(number)


def _give_up_after(seconds: float) -> None:
    if _shutdown.is_catching:
        timer = threading.Timer(seconds, _give_up)
        timer.daemon = True
        timer.start()


def _give_up() -> None:
    """Exit at once. The watchers and keepers do the rest, and the store recovers as from a kill."""
    # A full pipe may be what is stuck, so these words get a moment and no more.
    speaker = threading.Thread(target=_explain_giving_up, daemon=True)
    speaker.start()
    speaker.join(0.2)
    os._exit(_shutdown.status or _shutdown.status_if_cut_short)


def _explain_giving_up() -> None:
    with suppress(OSError):
        os.write(_STDERR, b"toolchat: Closing was cut short. The session may lack its end.\n")
