"""What another program's request holds, in no API's format."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import ToolSpec
from toolchat.dialects.limits import is_too_deep

# A body holds arguments and schemas, which have a lower limit of their own.
MAX_BODY_NESTING = 128
BODY_TOO_DEEP = f"The request is nested past the limit of {MAX_BODY_NESTING} levels."


class RequestError(ToolchatError):
    """A body is not a request of the API that it was read as."""


@dataclass(frozen=True)
class Message:
    """Words of the user, or what a program tells the model after the start of the history."""

    role: Literal["user", "system"]
    text: str
    media: list[ev.Media] = field(default_factory=list)


@dataclass(frozen=True)
class Reply:
    """All that the model said at one go, however many items the API spreads it over."""

    text: str = ""
    reasoning: str = ""
    calls: list[ev.Call] = field(default_factory=list)
    """These have literal names, and 0 for a number."""
    hosted: list[tuple[str, str]] = field(default_factory=list)
    """These are the name and details of what the provider ran, or holds under an id."""


@dataclass(frozen=True)
class Result:
    call_id: str
    """It is empty in the first form of Chat Completions, whose calls have no ids."""
    text: str
    media: list[ev.Media] = field(default_factory=list)
    is_error: bool = False


Part = Message | Reply | Result


@dataclass(frozen=True, kw_only=True)
class ParsedRequest:
    model: str = ""
    stream: bool = False
    effort: str = ""
    system: str = ""
    parts: list[Part] = field(default_factory=list)
    """These are the same whichever way the API lets a program spell them."""
    positions: list[int] = field(default_factory=list)
    """Each part begins at this position in the body's list of messages or items."""
    tools: list[ToolSpec] = field(default_factory=list)
    """The program answers these itself. Those that the provider runs are left out."""
    client_tools: list[ToolSpec] = field(default_factory=list)
    """The program answers these too, but the API defines them and they have no description."""
    previous_reply: str = ""
    """The server holds the earlier history, up to the reply with this id."""
    held_conversation: str = ""
    """The server holds the earlier history, in the conversation with this id."""
    is_background: bool = False
    """The reply is to be fetched by a later request."""

    def list_parts_beside(self, index: int) -> list[Part]:
        """List the parts that come before one in the same message of the body."""
        return self.parts[self.positions.index(self.positions[index]) : index]

    @property
    def unanswered_calls(self) -> list[ev.Call]:
        """No result anywhere in the history has the id of one of these."""
        answered = Counter(part.call_id for part in self.parts if isinstance(part, Result))
        calls = [call for part in self.parts if isinstance(part, Reply) for call in part.calls]
        return _leave_out(calls, answered)

    @property
    def open_calls(self) -> list[ev.Call]:
        """The history ends with these calls, and has no results for them."""
        answered: Counter[str] = Counter()
        for part in reversed(self.parts):
            match part:
                case Result():
                    answered[part.call_id] += 1
                case Message(role="user"):
                    break
                case Reply():
                    return _leave_out(part.calls, answered)
        return []


def _leave_out(calls: list[ev.Call], answered: Counter[str]) -> list[ev.Call]:
    """Some servers give all calls one id, so each result answers only one of them."""
    left = []
    for call in calls:
        answered[call.id] -= 1
        if answered[call.id] < 0:
            left.append(call)
    return left


def check_body(body: object) -> None:
    """Raise RequestError unless this is an object that can be read and copied safely."""
    if not isinstance(body, dict):
        raise RequestError("The request is not a JSON object.")
    if is_too_deep(body, MAX_BODY_NESTING):
        raise RequestError(BODY_TOO_DEEP)
