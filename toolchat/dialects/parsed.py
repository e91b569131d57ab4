"""What another program's request holds, in no API's format."""

from dataclasses import dataclass, field
from typing import Literal

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import ToolSpec


class RequestError(ToolchatError):
    """A body is not a request of the API that it was read as."""


@dataclass(frozen=True)
class Message:
    """Words of the user, or instructions that come after the start of the history."""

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


@dataclass(frozen=True)
class Result:
    call_id: str
    text: str
    media: list[ev.Media] = field(default_factory=list)
    is_error: bool = False


Part = Message | Reply | Result


@dataclass(frozen=True, kw_only=True)
class ParsedRequest:
    model: str = ""
    stream: bool = False
    system: str = ""
    parts: list[Part] = field(default_factory=list)
    """These are the same whichever way the API lets a program spell them."""
    tools: list[ToolSpec] = field(default_factory=list)
    """The program answers these itself. Those that the provider runs are left out."""
    previous_reply: str = ""
    """The server holds the earlier history, up to the reply with this id."""
    held_conversation: str = ""
    """The server holds the earlier history, in the conversation with this id."""
    is_background: bool = False
    """The reply is to be fetched by a later request."""
