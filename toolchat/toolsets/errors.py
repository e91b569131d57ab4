"""The failures that every source of tools shares."""

from toolchat.core.errors import CallError

# This is the outcome of a call whose time was up.
TIMED_OUT = "timed out"
# Validating a call, or previewing it, may take this long.
MAX_CHECK_SECONDS = 20


def timeout_error(seconds: float, debug: str = "") -> CallError:
    return CallError(f"timed out after {seconds:g} s, and was stopped", debug, TIMED_OUT)


class DisturbedError(CallError):
    """A request failed, and another in the same process may be the cause.

    One that changes nothing is tried again alone, where it shows whether it was the cause itself.
    """
