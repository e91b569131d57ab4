"""Finds the transport and the era of the protocol in which a server answers."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import mcp
from mcp.client import MCPMessage, SendNext, Transport
from mcp.client.session import ElicitationFnT, MessageHandlerFnT
from mcp.types import (
    REQUEST_TIMEOUT,
    EmptyResult,
    Implementation,
    ListRootsResult,
    Root,
    SetLevelRequest,
    SetLevelRequestParams,
)

from toolchat import __version__
from toolchat.config.schema import McpServer
from toolchat.core.tools import Json
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.mcp.errors import (
    HttpError,
    find_first_cause,
    is_connection_lost,
    was_not_delivered,
)
from toolchat.toolsets.mcp.frames import FrameRecorder
from toolchat.toolsets.mcp.http import connect_http, connect_sse
from toolchat.toolsets.mcp.listing import shield_listing
from toolchat.toolsets.mcp.offered_entries import shield_offerings
from toolchat.toolsets.mcp.results import shield_result
from toolchat.toolsets.mcp.stdio import ServerProcess
from toolchat.toolsets.mcp.traffic import ServerTraffic

# Some old servers ignore a method that they do not know, and the library would wait 10 s for them.
MAX_PROBE_SECONDS = 3
MAX_SET_LEVEL_SECONDS = 2

# A server that refuses the first POST with one of these may speak the older SSE transport.
_SSE_STATUSES = (400, 404, 405)


@dataclass(frozen=True)
class Way:
    transport: Literal["stdio", "HTTP", "SSE"]
    probe: Literal["brief", "patient", "none"]
    """The probe, `server/discover`, asks whether the server speaks the 2026 protocol."""


@dataclass
class Attempt:
    way: Way
    recorder: FrameRecorder
    process: ServerProcess | None = None
    is_probe_unanswered: bool = False


@dataclass
class Handshake:
    """Connects to one server, each time in the way that worked last."""

    name: str
    config: McpServer
    environment: ToolEnvironment
    traffic: ServerTraffic
    on_message: MessageHandlerFnT
    on_elicitation: ElicitationFnT
    on_stray_line: Callable[[], None]
    attempt: Attempt = field(init=False)
    """This is the latest."""

    def __post_init__(self) -> None:
        if not self.config.url:
            self._way = Way("stdio", "brief")
        elif self.config.type == "sse":
            self._way = Way("SSE", "none")
        else:
            self._way = Way("HTTP", "brief")
        if self.config.protocol == "legacy":
            self.use_old_protocol()
        self.attempt = Attempt(self._way, FrameRecorder(self.traffic))

    def use_old_protocol(self) -> bool:
        """Have later connections skip the probe, and tell whether that is a change."""
        is_change = self._way.probe != "none"
        self._way = replace(self._way, probe="none")
        return is_change

    async def connect(self, stack: AsyncExitStack) -> mcp.Client:
        """Leave the client for the stack to close."""
        client = await self._connect_in(self._way, stack)
        self._way = self.attempt.way
        await _ask_for_logs(client)
        return client

    async def _connect_in(self, way: Way, stack: AsyncExitStack) -> mcp.Client:
        try:
            return await stack.enter_async_context(self._create_client(way))
        except Exception as error:
            failure = error
        fallback = self._choose_fallback(find_first_cause(failure))
        if fallback is None:
            raise failure
        try:
            return await self._connect_in(fallback, stack)
        except HttpError as error:
            if fallback.transport == "SSE" and error.status in (200, *_SSE_STATUSES):
                raise failure from None  # It is no SSE server either.
            raise

    def _choose_fallback(self, error: BaseException) -> Way | None:
        way = self.attempt.way
        may_be_sse = way.transport == "HTTP" and not self.config.type
        if may_be_sse and isinstance(error, HttpError) and error.status in _SSE_STATUSES:
            return Way("SSE", "none")
        if way.probe == "none" or was_not_delivered(error):
            return None
        process = self.attempt.process
        if process is not None and not process.may_have_read:
            return None
        if is_connection_lost(error):  # The probe is fatal to some old servers.
            return replace(way, probe="none")
        if self.attempt.is_probe_unanswered and isinstance(error, mcp.MCPError):
            return replace(way, probe="patient")  # It was slow to start, and has no old handshake.
        return None

    def _create_client(self, way: Way) -> mcp.Client:
        self.attempt = Attempt(way, FrameRecorder(self.traffic))
        return mcp.Client(
            self.attempt.recorder.wrap(self._create_transport()),
            mode="legacy" if way.probe == "none" else "auto",
            client_info=Implementation(name="toolchat", version=__version__),
            log_level="debug",
            message_handler=self.on_message,
            elicitation_callback=self.on_elicitation,
            list_roots_callback=self._list_roots,
            middleware=[shield_listing, shield_offerings, shield_result, self._limit_probe],
            validate_tool_results=False,
        )

    def _create_transport(self) -> Transport:
        attempt = self.attempt
        if attempt.way.transport == "stdio":
            attempt.process = ServerProcess(
                self.config, self.environment, self.traffic, self.on_stray_line
            )
            return attempt.process.connect()
        connect = connect_sse if attempt.way.transport == "SSE" else connect_http
        return connect(self.name, self.config, self.environment, attempt.recorder)

    async def _limit_probe(self, message: MCPMessage[Any], call_next: SendNext) -> Json:
        attempt = self.attempt
        is_first_probe = message.method == "server/discover" and not attempt.is_probe_unanswered
        if not is_first_probe or attempt.way.probe != "brief":
            return await call_next(message)
        with suppress(TimeoutError):
            async with asyncio.timeout(min(MAX_PROBE_SECONDS, self.config.start_timeout / 2)):
                return await call_next(message)
        attempt.is_probe_unanswered = True
        raise mcp.RequestTimeoutError(REQUEST_TIMEOUT, "the probe got no answer")

    async def _list_roots(self, context: Any) -> ListRootsResult:
        workspace = self.environment.workspace
        root = Root.model_validate({"uri": workspace.absolute().as_uri(), "name": workspace.name})
        return ListRootsResult(roots=[root])


async def _ask_for_logs(client: mcp.Client) -> None:
    """In the 2026 protocol each request asks for them. Before it, one request did so for all."""
    if client.session.initialize_result is None or client.server_capabilities.logging is None:
        return
    request = SetLevelRequest(params=SetLevelRequestParams(level="debug"))
    with suppress(mcp.MCPError, HttpError, ValueError):
        await client.session.send_request(request, EmptyResult, MAX_SET_LEVEL_SECONDS)
