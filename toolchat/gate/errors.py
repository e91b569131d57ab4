"""The ways in which the gate holds a call back. Each message is for the model."""

from toolchat.core.events import CallState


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
