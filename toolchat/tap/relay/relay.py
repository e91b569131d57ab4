"""Starts and stops the relay, and brings its flows to the engine's event loop."""

from toolchat.core.broadcast import Subscriber
from toolchat.tap.flow import Hold, Watch
from toolchat.tap.options import Upstreams
from toolchat.util.environment import Environment


class Relay:
    def __init__(
        self,
        upstreams: Upstreams,
        environment: Environment,
        publish: Subscriber,
        *,
        watch: Watch,
        hold: Hold | None = None,
    ) -> None:
        """With `hold`, that gets every flow in place of `watch`. `publish` gets notices."""
        self.variables: dict[str, str] = {}
        """Once the relay has started, these point a program at it."""
        self.request_count = 0
        """This counts the requests that have reached the relay, on any path."""

    async def start(self) -> None:
        """Listen on loopback, or raise ToolchatError."""
        raise NotImplementedError

    async def close(self) -> None:
        """Stop listening, end what is under way, and wait until each handler has seen its end."""
        raise NotImplementedError
