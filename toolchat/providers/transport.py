"""What the engine needs from anything that carries requests to a model."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from toolchat.util.environment import Environment


@dataclass(frozen=True)
class ModelInfo:
    """A model that a server offers."""

    name: str
    price: str = ""
    """The price is written for people, and is empty if the server gave none."""


class Transport(Protocol):
    """Moves bytes to one server and back. What they mean is a dialect's business."""

    def url(self, path: str) -> str:
        """Return the address that a request with this path goes to."""

    def stream(
        self,
        path: str,
        body: bytes,
        headers: Mapping[str, str],
    ) -> AbstractAsyncContextManager[AsyncIterator[bytes]]:
        """Send exactly these bytes, and give the reply's bytes unchanged, as they arrive.

        A request may be sent again, but never once a byte of its reply has been given. Entering
        raises RefusalError if the server answers with an HTTP error. Any other failure, on
        entering or while reading, leaves the block as a ToolchatError. Leaving the block for any
        reason ends the request. Several streams may be open at once.
        """

    async def list_models(self) -> list[ModelInfo]:
        """List the models by name, less those that the server says cannot call tools.

        Every failure is raised as a ToolchatError.
        """

    async def look_up(self, path: str) -> object:
        """Get the JSON of a page that lies beside the base URL's `/v1`, such as `/props`.

        This tries once, gives up within a few seconds, and returns None after any failure.
        """

    async def close(self) -> None:
        """Release every connection. Closing twice does no harm."""


class TransportFactory(Protocol):
    async def __call__(
        self,
        base_url: str,
        key: str,
        environment: Environment,
        on_retry: Callable[[str], None],
        /,
    ) -> Transport:
        """Make a transport, without blocking the event loop or contacting the server.

        The transport sends the key to `base_url` and nowhere else, and sends none if it is empty.
        Before it waits to retry, it calls `on_retry` on the event loop with a sentence to show.
        """
