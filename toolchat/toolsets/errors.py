"""The failure that is not a call's own."""

from toolchat.core.errors import CallError

# This is the outcome of a call whose time was up.
TIMED_OUT = "timed out"


class DisturbedError(CallError):
    """A request failed, and another in the same process may be the cause.

    One that changes nothing is tried again alone, where it shows whether it was the cause itself.
    """
