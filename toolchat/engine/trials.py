"""Sends a body as it is, outside any session. Nothing here can run a call."""

import asyncio
import re
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from toolchat.config.schema import Api, Profile
from toolchat.config.server import Server
from toolchat.config.set_fields import add_to_extra_body, apply_extra_body
from toolchat.core import events as ev
from toolchat.core.broadcast import Subscriber
from toolchat.core.entries import MEDIA_TOKENS
from toolchat.core.tools import Json
from toolchat.dialects.base import Dialect
from toolchat.dialects.writing.request import Request
from toolchat.engine.exchange import Exchange, GivenBody
from toolchat.engine.own_request import require_api_at_host
from toolchat.providers import prices
from toolchat.providers.connection import Connection
from toolchat.providers.refusal import RefusalError
from toolchat.providers.stream_refusal import read_stream_refusal
from toolchat.sdk.exact_json import write_json
from toolchat.sessions.codec import decode_event, encode_event
from toolchat.sessions.log import SessionLog
from toolchat.util.masking import Masker
from toolchat.util.text import estimate_tokens

# A picture or a document costs far fewer tokens than its encoding would.
_ENCODED_FILE = re.compile(r'(?<=[",])[A-Za-z0-9+/]{2000,}={0,2}(?=")')
_RECORDED = (ev.RequestSent, ev.StreamReceived, ev.ReplyEnded)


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
    advice: str = ""
    """If a refusal has a known cause, such as a missing key, this says what to do."""


class TrialSender:
    """Sends to one server, any number of requests at once. Close it when done."""

    def __init__(
        self,
        server: Server,
        masker: Masker,
        connect: Callable[[Api], Connection],
        borrowed: Connection | None = None,
    ) -> None:
        """A `borrowed` connection serves every API and is left open, as the local model's is."""
        self.server = server
        self._masker = masker
        self._connect = connect
        self._borrowed = borrowed
        self._connections: dict[Api, Connection] = {}

    @property
    def profile(self) -> Profile:
        return self.server.profile

    def prepare(self, dialect: Dialect, body: Json) -> Json:
        """Return a copy with the model, effort and fields that the user has chosen, if any."""
        choice = self.server.choice
        if choice.effort is not None:
            body = dialect.set_effort(body, choice.effort)
        if self.profile.model and (choice.model or not body.get("model")):
            body = body | {"model": choice.model or self.profile.model}
        return apply_extra_body(body, add_to_extra_body({}, choice.set_fields))

    async def send(
        self,
        dialect: Dialect,
        body: Json,
        subscriber: Subscriber | None = None,
        *,
        first_call: int = 1,
        is_literal: bool = True,
        literal_names: Collection[str] = (),
        retries: bool = True,
    ) -> Trial:
        """Send the body less its hosted tools. Raise ToolchatError if nothing can be sent.

        With `is_literal`, as for another program's request, `a__b` in a call is not `a.b`.
        Without it, that holds only for `literal_names`.
        """
        require_api_at_host(dialect, self.profile)
        connection = self._find_connection(dialect)
        transport = await connection.transport()
        stripped, _ = dialect.strip_hosted_tools(body)
        records: list[ev.Record] = []

        def publish(event: ev.Event) -> None:
            if isinstance(event, _RECORDED):
                event = self._mask_event(event)
                records.append(ev.Record(time.time(), event))
            if subscriber is not None:
                subscriber(event)

        given = GivenBody(
            body=stripped,
            first_call=first_call,
            literal_names=None if is_literal else literal_names,
            headers=dialect.read_headers(stripped),
            retries=retries,
        )
        profile = replace(self._profile_for(stripped), api=dialect.name)
        request = Request(profile=profile, origin=replace(self.server, profile=profile).origin)
        session = SessionLog.scratch(self._masker, publish)
        exchange = Exchange(request, session, self._masker, given=given)
        refusal: RefusalError | None
        try:
            reply = await exchange.run(transport)
            refusal = read_stream_refusal(exchange.server_error, reply)
        except RefusalError as error:
            refusal = error

        if refusal is not None and refusal.is_access_denied:
            connection.reconsider_key(is_refused=refusal.is_key_refused)

        ended = records[-1].event
        assert isinstance(ended, ev.ReplyEnded)
        has_bytes = any(isinstance(event, ev.StreamReceived) for _, event in records)
        advice = ""
        if refusal is not None:
            advice = refusal.advise(
                url=profile.base_url, model=profile.model, key_advice=connection.key_advice
            )
        return Trial(
            records=records,
            reply=ended,
            refusal=refusal and self._mask_refusal(refusal),
            has_answered=has_bytes or exchange.has_read_all or refusal is not None,
            advice=self._masker.mask(advice),
        )

    def estimate_cost(self, body: Json, output_tokens: int) -> ev.Usage:
        """Guess the tokens of one request, and its cost if the price is known. This blocks."""
        text, files = _ENCODED_FILE.subn("", write_json(body, separators=(",", ":")))
        usage = ev.Usage(input=estimate_tokens(text) + files * MEDIA_TOKENS, output=output_tokens)
        return replace(usage, cost=prices.cost(self._profile_for(body), usage))

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))

    def _find_connection(self, dialect: Dialect) -> Connection:
        if self._borrowed is not None:
            return self._borrowed
        if dialect.name not in self._connections:
            self._connections[dialect.name] = self._connect(dialect.name)
        return self._connections[dialect.name]

    def _profile_for(self, body: Json) -> Profile:
        model = body.get("model")
        # The local model answers whichever one a request names.
        if self.profile.embedded or not isinstance(model, str):
            return self.profile
        return replace(self.profile, model=model)

    def _mask_event(self, event: ev.Event) -> ev.Event:
        """The store would mask it so, but these records are shown without being stored."""
        text = encode_event(event)
        masked = self._masker.mask(text)
        return event if masked == text else decode_event(event.kind, masked)

    def _mask_refusal(self, refusal: RefusalError) -> RefusalError:
        """A server may repeat the key that it was sent."""
        refusal.message = self._masker.mask(refusal.message)
        refusal.body = self._masker.mask(refusal.body)
        return refusal
