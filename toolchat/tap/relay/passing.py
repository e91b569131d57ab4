"""Passes a request and its reply on as they come, and copies both for the record."""

import asyncio
import time
from typing import TYPE_CHECKING

import aiohttp
from aiohttp import web

from toolchat.tap.relay import messages as m
from toolchat.tap.relay.answers import ExactResponse, cut_connection, make_error
from toolchat.tap.relay.exchange import (
    REDIRECTS,
    Exchange,
    describe_head,
    explain_redirect,
    read_reply,
)
from toolchat.tap.relay.headers import Headers, copy_end_to_end
from toolchat.tap.relay.reporter import Reporter
from toolchat.tap.relay.upload import Upload
from toolchat.tap.relay.upstream import UpstreamError

if TYPE_CHECKING:
    from toolchat.config.schema import Api

_REDIRECTED = (
    "The server redirects the program, and what it sends to the new address is not seen. "
    "Give that address as --upstream."
)


class _Copy:
    """The record's copy of an exchange. It ends early sooner than hold the program up."""

    def __init__(self, exchange: Exchange, api: "Api | None", reporter: Reporter) -> None:
        self._exchange = exchange
        self._api = api
        self._reporter = reporter
        self._flow_id: int | None = None
        self._reply_bytes = 0

    def begin(self, body: bytes | None) -> None:
        """The body is None if it is too large."""
        reporter = self._reporter
        if self._api is None:
            return
        if body is None:
            reporter.warn(f"{reporter.limits.describe_excess('A request')} {m.UNRECORDED}")
        elif reporter.is_behind:
            reporter.warn(m.FALLING_BEHIND)
        else:
            self._flow_id = next(reporter.flow_ids)
            reporter.tell(self._exchange.announce(self._flow_id, self._api, body))

    def add_head(self, status: int, headers: Headers) -> None:
        if self._flow_id is not None:
            self._reporter.tell(describe_head(self._flow_id, 0, status, headers))

    def add_chunk(self, data: bytes) -> None:
        if self._flow_id is None:
            return
        reporter = self._reporter
        self._reply_bytes += len(data)
        if self._reply_bytes > reporter.limits.body_bytes:
            self._drop(f"{reporter.limits.describe_excess('The reply')} {m.UNRECORDED}")
        elif reporter.is_behind:
            self._drop(m.FALLING_BEHIND)
        else:
            seconds = time.monotonic() - self._exchange.began_at
            reporter.tell(m.Chunk(self._flow_id, 0, seconds, data))

    def end(self, failure: str = "") -> None:
        """Only the first end counts."""
        if self._flow_id is not None:
            self._reporter.tell(m.End(self._flow_id, 0, failure))
            self._flow_id = None

    def _drop(self, reason: str) -> None:
        self._reporter.warn(reason)
        self.end(reason)


async def pass_on(
    exchange: Exchange,
    api: "Api | None",
    reporter: Reporter,
    *,
    is_gated: bool,
) -> web.StreamResponse:
    """With no API, nothing is recorded."""
    request = exchange.request
    copy = _Copy(exchange, api, reporter)
    try:
        async with await _send(exchange, copy if api else None, reporter.limits) as reply:
            if reply.status in REDIRECTS and is_gated:
                raise UpstreamError(explain_redirect(reply))
            if reply.status in REDIRECTS and api is not None:
                reporter.warn(_REDIRECTED)
            return await _pass_reply(request, reply, copy)
    except UpstreamError as error:
        copy.end(str(error))
        if error.was_cut:
            return cut_connection(request)
        reporter.warn(str(error))
        return make_error(502, str(error))
    finally:
        copy.end(m.TAP_CLOSED if reporter.is_stopping else m.PROGRAM_LEFT)


async def pass_reply(
    exchange: Exchange,
    reply: aiohttp.ClientResponse,
    reporter: Reporter,
) -> web.StreamResponse:
    """Pass on, unrecorded, a reply that has already begun."""
    try:
        async with reply:
            return await _pass_reply(exchange.request, reply, _Copy(exchange, None, reporter))
    except UpstreamError:
        return cut_connection(exchange.request)


async def _send(exchange: Exchange, copy: _Copy | None, limits: m.Limits) -> aiohttp.ClientResponse:
    """By the time that this returns or the upstream fails, the copy has begun."""
    request = exchange.request
    if copy is None:
        return await exchange.send(request.content.iter_any() if request.body_exists else None)
    upload = Upload(request, limits.body_bytes, copy.begin)
    try:
        reply = await exchange.send(upload.stream() if request.body_exists else None)
    except UpstreamError:
        await upload.reading
        raise
    except asyncio.CancelledError:
        upload.reading.cancel()
        raise
    try:
        await upload.reading
    except BaseException:
        reply.close()
        raise
    return reply


async def _pass_reply(
    request: web.Request,
    reply: aiohttp.ClientResponse,
    copy: _Copy,
) -> web.StreamResponse:
    headers = copy_end_to_end(reply.raw_headers)
    copy.add_head(reply.status, headers)
    response = ExactResponse(reply.status, reply.reason, headers)
    await response.prepare(request)
    async for data in read_reply(reply):
        copy.add_chunk(data)
        await response.write(data)
    copy.end()
    return response
