"""Reaches a server over streamable HTTP, or over the older SSE transport."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp.types import HEADER_MISMATCH, UNSUPPORTED_PROTOCOL_VERSION

from toolchat.config.schema import McpServer
from toolchat.core.tools import Json
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.mcp.errors import MAX_MESSAGE_BYTES, TOO_LONG, HttpError
from toolchat.toolsets.mcp.frames import FrameRecorder
from toolchat.toolsets.mcp.oauth.requests import create_auth
from toolchat.util.network.certificates import load_certificates
from toolchat.util.network.routing import AsyncRoutedTransport

MAX_CONNECT_SECONDS = 30
MAX_ENDPOINT_SECONDS = 5
MAX_GOODBYE_SECONDS = 2

_EVENTS = "text/event-stream"
# The protocol says 404, but servers made from the SDKs' examples answer 400 in these words.
_UNKNOWN_SESSION = re.compile(
    r"(no valid|invalid|invalid or missing) session id|server not initialized"
    r"|no transport found for sessionid",
    re.IGNORECASE,
)


@asynccontextmanager
async def connect_http(
    name: str,
    config: McpServer,
    environment: ToolEnvironment,
    recorder: FrameRecorder,
) -> AsyncIterator[Any]:
    client = await _create_client(name, config, environment, recorder, is_sse=False)
    transport = streamable_http_client(
        config.url,
        http_client=client,
        keep_open_on_network_error=True,
        max_sse_event_size=MAX_MESSAGE_BYTES,
    )
    async with client, transport as streams:
        yield streams


@asynccontextmanager
async def connect_sse(
    name: str,
    config: McpServer,
    environment: ToolEnvironment,
    recorder: FrameRecorder,
) -> AsyncIterator[Any]:
    client = await _create_client(name, config, environment, recorder, is_sse=True)
    transport = sse_client(
        config.url,
        httpx_client_factory=lambda *_, **__: client,
        max_sse_event_size=MAX_MESSAGE_BYTES,
    )

    # The library waits for ever if the stream names no endpoint that it accepts.
    async def start_waiting(response: httpx2.Response) -> None:
        if response.is_success:
            patience.reschedule(asyncio.get_running_loop().time() + MAX_ENDPOINT_SECONDS)

    async with AsyncExitStack() as stack:
        client.event_hooks["response"].append(start_waiting)
        try:
            async with asyncio.timeout(None) as patience:
                streams = await stack.enter_async_context(transport)
        except TimeoutError:
            raise HttpError("its SSE stream names no endpoint on the same origin", 200) from None
        client.event_hooks["response"].clear()
        yield streams


async def _create_client(
    name: str,
    config: McpServer,
    environment: ToolEnvironment,
    recorder: FrameRecorder,
    *,
    is_sse: bool,
) -> httpx2.AsyncClient:
    certificates = await asyncio.to_thread(load_certificates, environment.variables)
    return _ExplainingClient(
        recorder,
        is_sse=is_sse,
        transport=AsyncRoutedTransport(environment.variables, certificates),
        headers=config.headers,
        auth=await create_auth(name, config, environment),
        timeout=httpx2.Timeout(MAX_CONNECT_SECONDS, read=None),
    )


class _ExplainingClient(httpx2.AsyncClient):
    """Raises HttpError where the library would hide a status, or leave a request waiting."""

    def __init__(self, recorder: FrameRecorder, *, is_sse: bool, **options: Any) -> None:
        super().__init__(**options)
        self._recorder = recorder
        self._is_sse = is_sse

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if request.method == "DELETE":
            async with asyncio.timeout(MAX_GOODBYE_SECONDS):
                return await super().send(request, **options)
        if request.method == "GET" and not self._is_sse:  # Such a stream is optional.
            return await super().send(request, **options)

        try:
            response = await super().send(request, **options)
            if _EVENTS not in _read_type(response):
                response.stream = _BoundedStream(response.stream)
            if not self._is_usable(response):
                await self._check_failure(request, response)
        except httpx2.RequestError as error:
            raise HttpError(str(error) or repr(error)) from error
        return response

    def _is_usable(self, response: httpx2.Response) -> bool:
        request = response.request
        target = response.next_request
        if target is not None:  # The library follows no other redirect, and checks for itself.
            is_same_origin = target.url.netloc == request.url.netloc
            is_as_secure = target.url.scheme in (request.url.scheme, "https")
            return is_same_origin and is_as_secure and target.method == request.method
        if not response.is_success:
            return False
        if request.method == "GET":
            return _EVENTS in _read_type(response)
        return self._is_sse or _read_type(response).startswith(("application/json", _EVENTS))

    async def _check_failure(self, request: httpx2.Request, response: httpx2.Response) -> None:
        """Raise HttpError, unless the library knows what to make of the response."""
        sent = _parse_object(request.content)
        is_request = "id" in sent and "method" in sent
        if not is_request and not self._is_sse:
            return
        try:
            await response.aread()
        finally:
            await response.aclose()

        body = _parse_object(response.content)
        error = body.get("error")
        has_session = MCP_SESSION_ID in request.headers or (self._is_sse and is_request)
        is_session_unknown = has_session and _is_session_unknown(response)
        if isinstance(error, dict) and not (self._is_sse or is_session_unknown):
            is_recoverable = error.get("code") in (HEADER_MISMATCH, UNSUPPORTED_PROTOCOL_VERSION)
            is_answer = body.get("id") == sent["id"] and response.status_code in (400, 404)
            if is_recoverable or is_answer:
                return

        status = _describe_status(response)
        request_id = sent["id"] if is_request else None
        self._recorder.note_http_failure(request_id, f"{status} {response.text}".strip())
        if sent.get("method") == "server/discover":  # The library goes on to the old handshake.
            return
        cause = _find_cause(response, body)
        message = f"{status}: {cause}" if cause else status
        raise HttpError(message, response.status_code, is_session_unknown=is_session_unknown)


class _BoundedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_MESSAGE_BYTES:
                raise httpx2.ReadError(TOO_LONG)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _read_type(response: httpx2.Response) -> str:
    return str(response.headers.get("content-type", "")).lower()


def _parse_object(data: bytes) -> Json:
    with suppress(ValueError, RecursionError):
        value = json.loads(data)
        if isinstance(value, dict):
            return value
    return {}


def _is_session_unknown(response: httpx2.Response) -> bool:
    if response.status_code == 400:
        return _UNKNOWN_SESSION.search(response.text) is not None
    return response.status_code == 404


def _describe_status(response: httpx2.Response) -> str:
    return f"HTTP {response.status_code} {response.reason_phrase}".strip()


def _find_cause(response: httpx2.Response, body: Json) -> str:
    if response.next_request is not None:
        place = response.next_request.url.copy_with(userinfo=b"", query=None, fragment=None)
        return f"the redirect to {place} is not followed. If that is the server, make it the url"
    if response.is_success:
        return f"the answer is {_read_type(response) or 'empty'}, and not MCP"
    error = body.get("error")
    if isinstance(error, dict):
        body = error
    texts = [body.get(key) for key in ("message", "error_description", "detail", "error")]
    cause = next((text for text in texts if isinstance(text, str)), response.text.strip())
    return "" if "html" in _read_type(response) or cause == response.reason_phrase else cause
