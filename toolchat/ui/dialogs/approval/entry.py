"""One call of the batch, as the dialog knows it."""

from dataclasses import dataclass

from toolchat.core.approval import ApprovalRequest
from toolchat.core.toolset import ValidatedCall


@dataclass(eq=False, kw_only=True)
class Entry:
    number: int
    call: ValidatedCall
    request: ApprovalRequest | None = None
    """A later call has none until it has been previewed, and none if it has a `problem`."""
    problem: str = ""
    """This says why the call cannot be approved before its turn."""
    real_tool_problem: str = ""
    """This says why the real tool of a declared tool's name cannot take the call."""
    is_approved: bool = False
    is_seen: bool = False
    """All that there is to show of `request` has been drawn on the screen."""

    @classmethod
    def of(cls, request: ApprovalRequest) -> "Entry":
        return cls(number=request.number, call=request.call, request=request)
