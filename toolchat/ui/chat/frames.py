"""The beat to which the chat paints, so that what changes together wakes the process once."""

import math

FRAME_SECONDS = 1 / 16


def find_next_beat(after: float, period: float = FRAME_SECONDS) -> float:
    """Return the first multiple of the period that comes after a time on the monotonic clock."""
    return (math.floor(after / period) + 1) * period
