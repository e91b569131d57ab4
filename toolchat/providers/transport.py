"""What the engine needs from anything that carries requests to a model."""

import math
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Protocol

from toolchat.config.profiles import GENERIC
from toolchat.config.schema import Profile
from toolchat.util.environment import Environment


@dataclass(frozen=True)
class ModelInfo:
    """A model that a server offers."""

    name: str
    price: str = ""
    """The price is written for people, and is empty if the server gave none."""


@dataclass(frozen=True, kw_only=True)
class RequestSettings:
    """What a profile and its dialect ask of every request. Another model or API changes these."""

    profile_name: str = GENERIC
    timeout: float = Profile.timeout
    """This many seconds of silence end a request."""
    api_headers: Mapping[str, str] = field(default_factory=dict)
    key_header: str = ""
    """The key goes in this header too, beside `Authorization`."""
    own_headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """These are the user's, and win over any other. An empty one takes its namesake away."""

    @property
    def http_timeout(self) -> float | None:
        return None if math.isinf(self.timeout) else self.timeout


class Transport(Protocol):
    """Moves bytes to one server and back. What they mean is a dialect's business."""

    def url(self, path: str) -> str:
        """Return the address that a request with this path goes to, less its secrets."""

    def stream(
        self,
        path: str,
        body: bytes,
        headers: Mapping[str, str],
        *,
        retries: bool = True,
    ) -> AbstractAsyncContextManager[AsyncIterator[bytes]]:
        """Send exactly these bytes, and give the reply's bytes unchanged, as they arrive.

        With `retries` a request may be sent again, but never once a byte of its reply has been
        given. Entering raises RefusalError if the server answers with an HTTP error, or with a
        page that is no API's. Any other failure, on entering or while reading, leaves the block as
        a ToolchatError. Leaving the block for any reason ends the request. Several streams may be
        open at once.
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
        on_wait: Callable[[str], None],
        read_settings: Callable[[], RequestSettings],
        /,
    ) -> Transport:
        """Make a transport, without blocking the event loop or contacting the server.

        The transport sends the key to `base_url` and nowhere else, and sends none if it is empty.
        The same holds for the user's headers. It calls `read_settings` for each request. Before it
        waits to retry, and when the server is silent, it calls `on_wait` on the event loop with a
        sentence to show.
        """
