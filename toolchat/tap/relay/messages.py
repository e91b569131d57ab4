"""What the engine and the relay's process say to each other."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from toolchat.tap.options import Upstreams

if TYPE_CHECKING:  # The relay's process would wait for pydantic.
    from toolchat.config.schema import Api

MEGABYTE = 1024 * 1024

UNRECORDED = "It was passed on, but is not recorded."
REFUSED = "It was refused, since a call could pass unseen."
PROGRAM_LEFT = "The program closed its connection before the reply had ended."
TAP_CLOSED = "The tap was closed before the reply had ended."
FALLING_BEHIND = "The record has fallen behind. Until it catches up, requests pass unrecorded."


@dataclass(frozen=True, kw_only=True)
class Limits:
    body_bytes: int = 64 * MEGABYTE
    """A larger request or reply, compressed or not, is not read."""
    backlog_bytes: int = 128 * MEGABYTE
    """This much may wait for the engine, on each side of the channel."""
    quiet_seconds: float = 3
    """A held program hears nothing for this long, and then a sign of life three times as often."""

    def describe_excess(self, subject: str) -> str:
        return f"{subject} is larger than the {self.body_bytes / MEGABYTE:g} MB that the tap reads."


@dataclass(frozen=True, kw_only=True)
class Setup:
    """This is the engine's first message."""

    upstreams: Upstreams
    variables: dict[str, str]
    is_gated: bool
    limits: Limits


@dataclass(frozen=True)
class Listening:
    """This answers `Setup`, unless `Failed` does."""

    variables: dict[str, str]


@dataclass(frozen=True)
class Failed:
    reason: str


@dataclass(frozen=True)
class Counted:
    request_count: int


@dataclass(frozen=True)
class Warned:
    text: str


@dataclass(frozen=True)
class Faulted:
    """The relay has met a bug of its own."""

    traceback: str


@dataclass(frozen=True)
class FlowMessage:
    flow_id: int


@dataclass(frozen=True, kw_only=True)
class Began(FlowMessage):
    api: "Api"
    url: str
    body: bytes
    encoding: str
    secrets: tuple[str, ...]


@dataclass(frozen=True)
class ReplyMessage(FlowMessage):
    attempt: int
    """This tells a reply from the one that it replaces, parts of which may still be on the way."""


@dataclass(frozen=True)
class Head(ReplyMessage):
    status: int
    encoding: str


@dataclass(frozen=True)
class Chunk(ReplyMessage):
    seconds: float
    data: bytes


@dataclass(frozen=True)
class End(ReplyMessage):
    failure: str = ""


@dataclass(frozen=True)
class Closed(FlowMessage):
    """A held flow is over."""

    was_answered: bool


@dataclass(frozen=True)
class Send(FlowMessage):
    attempt: int
    body: bytes | None
    """None stands for the program's own."""


@dataclass(frozen=True)
class Release(FlowMessage):
    plain_body: bytes
    is_changed: bool


@dataclass(frozen=True)
class Refuse(FlowMessage):
    status: int
    message: str


Command = Send | Release | Refuse


@dataclass(frozen=True)
class Stop:
    """The relay ends what is under way, reports that, and exits."""
