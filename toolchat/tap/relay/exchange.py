"""One request of the program, with where it is going, and the reading of its reply."""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import aiohttp
from aiohttp import web

from toolchat.tap.relay import messages as m
from toolchat.tap.relay.headers import Headers, read_encoding
from toolchat.tap.relay.routes import Route
from toolchat.tap.relay.upstream import Upstream, UpstreamError
from toolchat.util.text import one_line
from toolchat.util.urls import split_query

if TYPE_CHECKING:
    from toolchat.config.schema import Api

REDIRECTS = (300, 301, 302, 303, 305, 307, 308)


@dataclass(frozen=True)
class Exchange:
    request: web.Request
    headers: Headers
    """These are the request's headers that go on to the upstream."""
    route: Route
    upstream: Upstream
    began_at: float = field(default_factory=time.monotonic)

    async def send(
        self,
        body: bytes | AsyncIterator[bytes] | None,
        headers: Headers | None = None,
    ) -> aiohttp.ClientResponse:
        headers = self.headers if headers is None else headers
        return await self.upstream.send(self.request.method, self.route, headers, body)

    def announce(self, flow_id: int, api: "Api", body: bytes) -> m.Began:
        return m.Began(
            flow_id,
            api=api,
            url=self.upstream.describe(self.route),
            body=body,
            encoding=read_encoding(self.headers),
            secrets=self.upstream.list_secrets(self.route, self.headers),
        )


def describe_head(flow_id: int, attempt: int, status: int, headers: Headers) -> m.Head:
    return m.Head(flow_id, attempt, status, read_encoding(headers))


def explain_redirect(reply: aiohttp.ClientResponse) -> str:
    # A query may be signed.
    location = one_line(split_query(reply.headers.get("location", "another address"))[0], 200)
    return (
        f"The server redirects to {location}, which would lead the program round the gate. "
        "Give the final address as --upstream."
    )


async def read_request(request: web.Request, max_bytes: int) -> bytes:
    """Return the whole body, or else somewhat more of it than `max_bytes`."""
    pieces = []
    size = 0
    while size <= max_bytes and (data := await request.content.readany()):
        pieces.append(data)
        size += len(data)
    return b"".join(pieces)


async def read_reply(reply: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """Yield whatever has arrived, each time. Raise UpstreamError if the reply breaks off."""
    try:
        while data := await reply.content.readany():
            yield data
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
        # aiohttp reports a break ahead of the bytes that came before it.
        if data := reply.content._read_nowait(-1):  # noqa: SLF001
            yield data
        raise UpstreamError("The server's reply broke off.", was_cut=True) from error
