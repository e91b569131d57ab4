"""Reads the value of `--since`."""

import re
from datetime import datetime

_AGE = re.compile(r"([0-9]+(?:\.[0-9]+)?) *([a-z]+)", re.IGNORECASE)
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_UNITS = {
    spelling: seconds
    for unit, seconds in _SECONDS.items()
    for spelling in (unit[0], unit[:3], unit, f"{unit}s")
}


def parse_since(written: str, now: float) -> float:
    """Return the time that an age or a date means, or raise ValueError. A date is local time."""
    written = written.strip()
    age = _AGE.fullmatch(written)
    if age and age[2] == "M":
        raise ValueError(f"{written!r} could be minutes or months. Write it like 30m or 30d.")
    if age and age[2].lower() in _UNITS:
        return now - float(age[1]) * _UNITS[age[2].lower()]
    try:
        return datetime.fromisoformat(written.upper()).timestamp()
    except (ValueError, OverflowError, OSError):
        raise ValueError(
            f"{written!r} is neither an age such as 30m, 2h, 7d or 4w, "
            "nor a date such as 2026-01-31 or '2026-01-31 14:00'."
        ) from None
