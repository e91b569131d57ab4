"""The ways in which the gate holds a call back. Each message is for the model."""

from toolchat.core.errors import CallError
from toolchat.core.events import CallState


class InvalidCallError(CallError):
    """A call does not fit its tool, even with these mends."""

    def __init__(self, cause: CallError, mends: list[str], schema_mends: list[str]) -> None:
        super().__init__(str(cause), cause.debug)
        self.mends = mends
        self.schema_mends = schema_mends


class CallBlockedError(Exception):
    """A valid call goes no further."""

    def __init__(self, state: CallState, message: str) -> None:
        super().__init__(message)
        self.state = state


class CallDeniedError(CallBlockedError):
    """A rule or the user has said no. `by` says which, for the record."""

    def __init__(self, message: str, *, by: str, stop_turn: bool = False) -> None:
        super().__init__("denied", message)
        self.by = by
        self.stop_turn = stop_turn

    @classmethod
    def by_policy(cls, reason: str) -> "CallDeniedError":
        return cls(f"denied: {reason}", by=reason)


class TurnStoppedError(Exception):
    """The user has denied all the calls and stopped the turn."""
