"""Sends a body as it is, outside any session. Nothing here can run a call."""

from dataclasses import dataclass

from toolchat.config.schema import Profile
from toolchat.core import events as ev
from toolchat.core.broadcast import Subscriber
from toolchat.core.tools import Json
from toolchat.dialects.base import Dialect
from toolchat.providers.refusal import RefusalError


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One request, and what came of it."""

    records: list[ev.Record]
    """These are its RequestSent, with the whole body, its StreamReceived and its ReplyEnded."""
    reply: ev.ReplyEnded
    refusal: RefusalError | None
    """The server refused the request with a status, or with an error before the model began."""
    has_answered: bool
    """The server was reached."""


class TrialSender:
    """Sends to one server, any number of requests at once. Close it when done."""

    @property
    def profile(self) -> Profile:
        raise NotImplementedError

    def prepare(self, dialect: Dialect, body: Json) -> Json:
        """Return a copy with the model, effort and fields that the user has chosen, if any."""
        raise NotImplementedError

    async def send(
        self,
        dialect: Dialect,
        body: Json,
        subscriber: Subscriber | None = None,
        *,
        first_call: int = 1,
        is_literal: bool = True,
        retries: bool = True,
    ) -> Trial:
        """Send the body less its hosted tools. Raise ToolchatError if nothing can be sent."""
        raise NotImplementedError

    def estimate_cost(self, body: Json, output_tokens: int) -> ev.Usage:
        """Guess the tokens of one request, and its cost if the price is known."""
        raise NotImplementedError

    async def close(self) -> None:
        raise NotImplementedError
