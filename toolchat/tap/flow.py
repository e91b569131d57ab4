"""What the relay tells of one request for a model's reply, and what it can be told to do.

All of this is used on the engine's event loop. The relay itself runs elsewhere, so that nothing
which happens on that loop can hold up a program that is only watched.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from toolchat.config.schema import Api
from toolchat.core.errors import ToolchatError


class FlowError(ToolchatError):
    """A reply did not come, broke off, or cannot be followed. The sentence says which."""


@dataclass(frozen=True, kw_only=True)
class ProgramRequest:
    api: Api
    url: str
    """This is the upstream's address for it, with any key masked."""
    body: bytes
    """The body is as the program sent it, but for its compression."""
    secrets: tuple[str, ...]
    """These are the keys in its headers and its address. They are to be masked, never stored."""


@dataclass(frozen=True, kw_only=True)
class UpstreamReply:
    status: int
    chunks: AsyncIterator[tuple[float, bytes]]
    """Each is decompressed, and has its seconds since the request. It may raise FlowError."""


class Flow(Protocol):
    """A request of the program, and the way to its reply."""

    @property
    def request(self) -> ProgramRequest: ...

    @property
    def is_over(self) -> bool:
        """The program has had all of its reply, or has gone. The handler may not have heard yet."""

    async def receive(self) -> UpstreamReply:
        """Return the reply to what was sent last, or raise FlowError."""


class HeldFlow(Flow, Protocol):
    """A flow whose reply reaches the program only when it is released.

    Its request goes to the upstream only at the first `receive`, so one that is refused before
    that is never sent.

    The handler is cancelled if the program gives up. If it ends in any way before it has released
    a reply, the program gets an error.
    """

    async def resend(self, body: bytes) -> None:
        """Drop the reply, and send this body with the program's own headers."""

    async def release(self, body: bytes | None = None) -> None:
        """Pass on the reply that has been read to its end, or this plain body in its place.

        It raises FlowError if the program has gone, and so got nothing.
        """

    async def refuse(self, message: str) -> None:
        """Drop the reply, and give the program an error that its SDK does not retry."""


# The relay starts a task with one of these for each flow, in the order in which the requests came.
Watch = Callable[[Flow], Awaitable[None]]
Hold = Callable[[HeldFlow], Awaitable[None]]
