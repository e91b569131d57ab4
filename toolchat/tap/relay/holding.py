"""Keeps a reply from the program until the engine releases it, and keeps the program waiting."""

import asyncio
import codecs
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from aiohttp import web

from toolchat.tap.relay import messages as m
from toolchat.tap.relay.answers import (
    ExactResponse,
    cut_connection,
    make_error,
    sign,
    write_error_events,
)
from toolchat.tap.relay.exchange import (
    REDIRECTS,
    Exchange,
    describe_head,
    explain_redirect,
    read_reply,
)
from toolchat.tap.relay.headers import Headers, copy_end_to_end, for_another_body
from toolchat.tap.relay.reporter import Reporter
from toolchat.tap.relay.upstream import UpstreamError
from toolchat.util.text import one_line

if TYPE_CHECKING:
    from toolchat.config.schema import Api

_STREAM_TYPE = "text/event-stream"
# A reader of events skips a comment. An empty line also spares a stream that is not labelled one.
_STREAM_FILLER = b": held by toolchat\n\n"
_JSON_FILLER = b"\n"
# This leaves the status open, but some clients, such as Python's `requests`, take it for the last.
_INTERIM_RESPONSE = b"HTTP/1.1 102 Processing\r\n\r\n"
# OpenAI's and Anthropic's SDKs name their language in a header. In these, they skip it.
_INTERIM_LANGUAGES = ("python", "js")
# A reply that was slow to come still has this part of the quiet time for a quick decision.
_GRACE_SHARE = 1 / 3
_MAX_QUOTED_BYTES = 2000


@dataclass
class _Reply:
    status: int
    reason: str | None
    headers: Headers
    pieces: list[bytes] = field(default_factory=list)

    @property
    def is_stream(self) -> bool:
        return _STREAM_TYPE in self.headers.get("content-type", "").lower()


class HeldExchange:
    def __init__(self, exchange: Exchange, api: "Api", body: bytes, reporter: Reporter) -> None:
        self.flow_id = next(reporter.flow_ids)
        self.commands: asyncio.Queue[m.Command] = asyncio.Queue()
        self._exchange = exchange
        self._api = api
        self._body = body
        self._reporter = reporter
        self._reply: _Reply | None = None
        self._failure = ""
        self._fetching: asyncio.Task[None] | None = None
        self._keeping_alive: asyncio.Task[None] | None = None
        self._early_response: ExactResponse | None = None
        """Once this has been sent, the status and the headers can no longer change."""
        self._is_early_stream = False

    async def run(self) -> web.StreamResponse:
        """This is cancelled if the program gives up."""
        self._reporter.tell_now(self._exchange.announce(self.flow_id, self._api, self._body))
        was_answered = False
        try:
            while isinstance(command := await self.commands.get(), m.Send):
                if self._fetching is not None:
                    self._fetching.cancel()
                self._reply = None
                self._failure = ""
                self._fetching = asyncio.create_task(self._fetch(command))
            self._stop_tasks()
            if isinstance(command, m.Refuse):
                return await self._refuse(command)
            assert self._reply is not None, "The engine releases only a reply that it has read."
            if self._fits_early_response(self._reply):
                response = await self._release(self._reply, command)
                was_answered = True
            else:
                response = await self._report_late(self._reply, command.plain_body)
                was_answered = self._reply.status >= 400
            return response
        finally:
            self._stop_tasks()
            self._reporter.tell_now(m.Closed(self.flow_id, was_answered))

    def _stop_tasks(self) -> None:
        for task in (self._fetching, self._keeping_alive):
            if task is not None:
                task.cancel()

    async def _fetch(self, send: m.Send) -> None:
        try:
            await self._read_whole_reply(send)
        except UpstreamError as error:
            self._reply = None
            self._failure = str(error)
            if not error.was_cut:
                self._reporter.warn(self._failure)
        self._reporter.tell_now(m.End(self.flow_id, send.attempt, self._failure))

    async def _read_whole_reply(self, send: m.Send) -> None:
        exchange = self._exchange
        limits = self._reporter.limits
        sent_at = time.monotonic()
        if send.body is None:
            response = await exchange.send(self._body)
        else:
            response = await exchange.send(send.body, for_another_body(exchange.headers))
        async with response:
            if response.status in REDIRECTS:
                raise UpstreamError(explain_redirect(response))
            reply = _Reply(response.status, response.reason, copy_end_to_end(response.raw_headers))
            self._reply = reply
            if reply.status == 200 and self._keeping_alive is None:
                self._keeping_alive = asyncio.create_task(self._keep_alive(reply))
            head = describe_head(self.flow_id, send.attempt, reply.status, reply.headers)
            self._reporter.tell(head)
            size = 0
            async for data in read_reply(response):
                size += len(data)
                if size > limits.body_bytes:
                    raise UpstreamError(f"{limits.describe_excess('The reply')} {m.REFUSED}")
                reply.pieces.append(data)
                seconds = time.monotonic() - sent_at
                self._reporter.tell(m.Chunk(self.flow_id, send.attempt, seconds, data))

    async def _keep_alive(self, first: _Reply) -> None:
        """Until the server has accepted the request, the program waits as it would without us."""
        language = self._exchange.headers.get("x-stainless-lang")
        # A stream can carry a late error. In JSON, the SDKs find an error only by its status.
        if language in _INTERIM_LANGUAGES and not first.is_stream:
            await self._send_interim_responses()
        else:
            await self._respond_early(first)

    async def _send_interim_responses(self) -> None:
        while True:
            await asyncio.sleep(self._reporter.limits.quiet_seconds * _GRACE_SHARE)
            transport = self._exchange.request.transport
            if transport is not None:
                transport.write(_INTERIM_RESPONSE)

    async def _respond_early(self, first: _Reply) -> None:
        quiet_seconds = self._reporter.limits.quiet_seconds
        waited = time.monotonic() - self._exchange.began_at
        await asyncio.sleep(max(quiet_seconds - waited, quiet_seconds * _GRACE_SHARE))
        self._is_early_stream = first.is_stream
        response = ExactResponse(first.status, first.reason, for_another_body(first.headers))
        self._early_response = response
        try:
            await response.prepare(self._exchange.request)
            while True:
                await response.write(_STREAM_FILLER if first.is_stream else _JSON_FILLER)
                await asyncio.sleep(quiet_seconds * _GRACE_SHARE)
        except ConnectionError:
            return  # `run` is being cancelled.

    def _fits_early_response(self, reply: _Reply) -> bool:
        if self._early_response is None:
            return True
        return reply.status == 200 and reply.is_stream == self._is_early_stream

    async def _release(self, reply: _Reply, release: m.Release) -> web.StreamResponse:
        response = self._early_response
        if response is not None:
            body = release.plain_body.removeprefix(codecs.BOM_UTF8)
        elif release.is_changed:
            body = release.plain_body
            response = ExactResponse(reply.status, reply.reason, for_another_body(reply.headers))
            response.content_length = len(body)
        else:
            body = b"".join(reply.pieces)
            response = ExactResponse(reply.status, reply.reason, reply.headers)
        await response.prepare(self._exchange.request)
        await response.write_eof(body)
        return response

    async def _refuse(self, refusal: m.Refuse) -> web.StreamResponse:
        status = 502 if self._failure else refusal.status
        message = self._failure or refusal.message
        if self._early_response is not None:
            return await self._fail_late(self._early_response, status, message)
        # The engine may close the relay as soon as it hears that this flow is over.
        response = make_error(status, message)
        await response.prepare(self._exchange.request)
        await response.write_eof()
        return response

    async def _report_late(self, reply: _Reply, body: bytes) -> web.StreamResponse:
        assert self._early_response is not None
        if reply.status < 400:
            return await self._fail_late(
                self._early_response, 502, "The server changed the form of its replies."
            )
        quote = one_line(body[:_MAX_QUOTED_BYTES].decode(errors="replace"), _MAX_QUOTED_BYTES)
        message = f"The server answered {reply.status}: {quote}"
        return await self._fail_late(self._early_response, reply.status, message)

    async def _fail_late(
        self,
        response: ExactResponse,
        status: int,
        message: str,
    ) -> web.StreamResponse:
        """The SDKs would take an error in JSON, under a 200, for an empty reply."""
        if self._is_early_stream:
            await response.write_eof(write_error_events(self._api, status, sign(message)))
        elif status in (408, 409, 429) or status >= 500:
            # They try again after a break, as they would after these statuses.
            return cut_connection(self._exchange.request)
        else:
            await response.write_eof(sign(message).encode(errors="replace"))
        return response
