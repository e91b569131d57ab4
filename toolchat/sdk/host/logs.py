"""Shows a plugin's own `INFO` messages until it chooses a level, and no more of a library's.

No handler is added, since `basicConfig` does nothing once there is one.
"""

import logging
import sys
from types import FrameType

from toolchat.sdk.host.imports import PACKAGE_PREFIX, is_own_code


class _UnchosenLevel(int):
    """This is the root's default, as distinct from the same level when a plugin has chosen it."""


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        name = record.name
        if name.startswith(PACKAGE_PREFIX):
            name = name.partition(".")[2]
        return f"{record.levelname} {name}: {super().format(record)}"


def show_own_logs() -> None:
    if logging.root.level == logging.WARNING:
        logging.root.level = _UnchosenLevel(logging.WARNING)
    is_enabled_for = logging.Logger.isEnabledFor

    def is_enabled_or_own(self: logging.Logger, level: int) -> bool:
        if is_enabled_for(self, level):
            return True
        if level < logging.INFO or self.disabled or level <= self.manager.disable:
            return False
        is_unchosen = isinstance(self.getEffectiveLevel(), _UnchosenLevel)
        return is_unchosen and _is_logged_by_own_code(sys._getframe(1))  # noqa: SLF001

    logging.Logger.isEnabledFor = is_enabled_or_own  # type: ignore[method-assign]

    last_resort = logging.lastResort
    if last_resort is not None:
        last_resort.setLevel(logging.NOTSET)
        last_resort.addFilter(_is_worth_showing)
        last_resort.setFormatter(_Formatter())


def _is_logged_by_own_code(frame: FrameType) -> bool:
    while frame.f_back is not None and frame.f_globals is vars(logging):
        frame = frame.f_back
    return is_own_code(frame.f_code.co_filename)


def _is_worth_showing(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.WARNING or is_own_code(record.pathname)
