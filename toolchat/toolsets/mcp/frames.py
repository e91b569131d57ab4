"""Stands between the library's client and its transport, and records the frames that pass."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from contextvars import Context, ContextVar
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.client import Transport
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCError, JSONRPCMessage, JSONRPCNotification, JSONRPCRequest

from toolchat.toolsets.mcp.traffic import CallTraffic, ServerTraffic
from toolchat.util.text import to_json

MAX_OPEN_QUESTIONS = 100

_current_call: ContextVar[CallTraffic | None] = ContextVar("current_call", default=None)


@contextmanager
def sending_for(call: CallTraffic) -> Iterator[None]:
    """Count the requests that this task sends, and what comes of them, as this call's."""
    token = _current_call.set(call)
    try:
        yield
    finally:
        _current_call.reset(token)


class FrameRecorder:
    """Follows one session. Ids are compared as text, since some servers echo 1 as "1"."""

    def __init__(self, traffic: ServerTraffic) -> None:
        self.has_ended = asyncio.Event()
        """This is set when no more can come from the server."""
        self._traffic = traffic
        self._requests: dict[str, list[CallTraffic]] = {}
        self._questions: dict[str, list[CallTraffic]] = {}
        self._answered_by_http: set[str] = set()

    @asynccontextmanager
    async def wrap(self, transport: Transport) -> AsyncIterator[tuple["_Incoming", "_Outgoing"]]:
        async with transport as (incoming, outgoing):
            yield _Incoming(incoming, self), _Outgoing(outgoing, self)

    def note_http_failure(self, request_id: object, text: str) -> None:
        """Record this in place of the frame that the library makes up for it."""
        calls = self._requests.get(str(request_id), [])
        self._traffic.add("received", text, calls, is_exchange=True)
        if str(request_id) in self._requests:
            self._answered_by_http.add(str(request_id))

    def note_sent(self, message: JSONRPCMessage) -> None:
        text = _write(message)
        call = _current_call.get()
        calls = [] if call is None else [call]
        if isinstance(message, JSONRPCRequest):
            self._requests[str(message.id)] = calls
        elif isinstance(message, JSONRPCNotification):
            if message.method == "notifications/cancelled":
                self._requests.pop(str((message.params or {}).get("requestId")), None)
        else:
            calls = self._questions.pop(str(message.id), [])
            self._traffic.add("sent", text, calls)
            return
        self._traffic.add("sent", text, calls, is_exchange=True)

    def note_received(self, item: SessionMessage, context: Context | None) -> bool:
        """Record a message, and tell whether the client has any use for it."""
        message = item.message
        if not isinstance(message, JSONRPCRequest | JSONRPCNotification):
            self._note_response(item)
            return True

        params = message.params or {}
        calls = self._find_calls(params, context)
        if message.method == "notifications/message":
            self._traffic.add("log", _write_log(params), calls)
            return False
        if isinstance(message, JSONRPCRequest) and len(self._questions) < MAX_OPEN_QUESTIONS:
            self._questions[str(message.id)] = calls
        self._traffic.add("received", _write(message), calls)
        return True

    def _note_response(self, item: SessionMessage) -> None:
        request_id = getattr(item.message, "id", None)
        key = str(request_id)
        calls = self._requests.pop(key, [])
        is_made_up = isinstance(item.message, JSONRPCError) and item.metadata is not None
        if key in self._answered_by_http:
            self._answered_by_http.remove(key)
        elif request_id is None:  # It may explain why a running call gets no reply.
            self._traffic.add("received", _write(item.message), self._traffic.calls)
        elif not is_made_up:
            self._traffic.add("received", _write(item.message), calls, is_exchange=True)

    def _find_calls(self, params: Mapping[str, Any], context: Context | None) -> list[CallTraffic]:
        """What names no request, and came on no request's stream, goes to every running call."""
        if "progressToken" in params:  # The library uses the request's id as its token.
            return self._requests.get(str(params["progressToken"]), [])
        call = None if context is None else context.get(_current_call)
        return list(self._traffic.calls) if call is None else [call]


class _Incoming(ObjectReceiveStream[SessionMessage | Exception]):
    def __init__(self, stream: Any, recorder: FrameRecorder) -> None:
        self._stream = stream
        self._recorder = recorder

    @property
    def last_context(self) -> Context | None:
        """Over HTTP, this is the context of the request on whose stream the last message came."""
        return getattr(self._stream, "last_context", None)

    async def receive(self) -> SessionMessage | Exception:
        while True:
            try:
                item: SessionMessage | Exception = await self._stream.receive()
            except (anyio.EndOfStream, anyio.ClosedResourceError):
                self._recorder.has_ended.set()
                raise
            if isinstance(item, Exception) or self._recorder.note_received(item, self.last_context):
                return item

    async def aclose(self) -> None:
        await self._stream.aclose()


class _Outgoing(ObjectSendStream[SessionMessage]):
    def __init__(self, stream: Any, recorder: FrameRecorder) -> None:
        self._stream = stream
        self._recorder = recorder

    async def send(self, item: SessionMessage) -> None:
        self._recorder.note_sent(item.message)
        await self._stream.send(item)

    async def aclose(self) -> None:
        await self._stream.aclose()


def _write(message: JSONRPCMessage) -> str:
    # As it came, a frame could spell a key with escapes that masking does not know.
    return message.model_dump_json(by_alias=True, exclude_unset=True)


def _write_log(params: Mapping[str, Any]) -> str:
    data = params.get("data", params)
    source = " ".join(str(params[key]) for key in ("level", "logger") if params.get(key))
    return f"{source}: {data if isinstance(data, str) else to_json(data)}"
