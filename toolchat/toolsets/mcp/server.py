"""The other side of the protocol: an MCP server on stdio, for a client of either era."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, Protocol
from urllib.parse import quote

import anyio
from mcp import types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from mcp.server.session import ServerSession
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from toolchat import __version__
from toolchat.core.events import CallEnded, Media
from toolchat.core.tools import Json
from toolchat.sdk.exact_json import read_json, write_json
from toolchat.util.threads import start_daemon

# Requests that are piped in are still being answered when the input ends.
MAX_SECONDS_AFTER_INPUT = 5
_SETTLING_SECONDS = 0.1

_STDIN = 0
_AS_TEXT = "toolchat/arguments"

Context = ServerRequestContext[Any]


class ServedTools(Protocol):
    async def list_definitions(self) -> list[Json]:
        """List the tools in the protocol's form, once they have loaded."""

    async def wait_for_change(self) -> None:
        """Wait until the list differs from the one that was last given."""

    async def call(
        self,
        name: str,
        arguments: Json,
        on_progress: Callable[[str], None],
    ) -> CallEnded:
        """Answer a call, whatever goes wrong. Several may overlap, and each may be cancelled."""


class StdioServer:
    def __init__(self, tools: ServedTools) -> None:
        self._tools = tools
        self._changes = InMemorySubscriptionBus()
        self._legacy_session: ServerSession | None = None
        self._open_requests = 0

    async def run(self) -> None:
        """Serve until the client closes either stream, or this is cancelled."""
        server: Server[Any] = Server(
            "toolchat",
            version=__version__,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=ListenHandler(self._changes),
        )
        server.middleware.append(self._count_request)
        options = server.create_initialization_options(NotificationOptions(tools_changed=True))
        stdin = _Input(is_busy=lambda: self._open_requests > 0)
        announcing = asyncio.create_task(self._announce_changes())
        try:
            async with stdio_server(stdin) as (reader, writer):
                await server.run(reader, writer, options)
        except* (BrokenPipeError, ConnectionResetError):
            pass
        finally:
            announcing.cancel()

    async def _count_request(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        if ctx.method == "subscriptions/listen":  # It is never answered.
            return await call_next(ctx)
        self._open_requests += 1
        try:
            return await call_next(ctx)
        finally:
            self._open_requests -= 1

    async def _list_tools(self, context: Context, _params: object) -> types.ListToolsResult:
        if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            self._legacy_session = context.session
        definitions = await self._tools.list_definitions()
        return types.ListToolsResult(tools=list(map(types.Tool.model_validate, definitions)))

    async def _announce_changes(self) -> None:
        while True:
            await self._tools.wait_for_change()
            await self._changes.publish(ToolsListChanged())
            if self._legacy_session is not None:
                await self._legacy_session.send_tool_list_changed()

    async def _call_tool(
        self,
        context: Context,
        params: types.CallToolRequestParams,
    ) -> types.CallToolResult:
        # A client that reads slowly gets the latest progress, and no backlog grows here.
        progress: asyncio.Queue[str] = asyncio.Queue(maxsize=1)

        def keep_latest(text: str) -> None:
            if progress.full():
                progress.get_nowait()
            progress.put_nowait(text)

        async def report() -> None:
            for step in count(1):
                await context.session.report_progress(step, message=await progress.get())

        reporting = asyncio.create_task(report())
        try:
            ended = await self._tools.call(params.name, _unwrap_arguments(params), keep_latest)
        finally:
            reporting.cancel()
        return _convert_result(ended)


class _Input(anyio.AsyncFile[str]):
    """Reads stdin. The library's own reader cannot be cancelled, so no signal could end it."""

    def __init__(self, is_busy: Callable[[], bool]) -> None:
        # It is never closed, since a thread may be reading it until the process ends.
        file = open(_STDIN, encoding="utf-8-sig", errors="replace", closefd=False)  # noqa: SIM115
        super().__init__(file)
        self._is_busy = is_busy

    async def readline(self) -> str:
        line = await asyncio.wrap_future(start_daemon(self._read_frame))
        if not line:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wait_until_idle(), MAX_SECONDS_AFTER_INPUT)
        return line

    def _read_frame(self) -> str:
        return _wrap_arguments(self.wrapped.readline())

    async def _wait_until_idle(self) -> None:
        """A request takes a moment to reach its handler, and an answer to reach the pipe."""
        while True:
            was_busy = self._is_busy()
            await asyncio.sleep(_SETTLING_SECONDS)
            if not was_busy and not self._is_busy():
                return


def _wrap_arguments(line: str) -> str:
    """Take a call's arguments past the library as text, since it rounds a number to a float."""
    with suppress(ValueError, RecursionError, LookupError, TypeError):  # The library answers these.
        frame = read_json(line)
        params = frame["params"]
        if frame["method"] == "tools/call" and isinstance(params["arguments"], dict):
            params["arguments"] = {_AS_TEXT: write_json(params["arguments"])}
            return write_json(frame)
    return line


def _unwrap_arguments(params: types.CallToolRequestParams) -> Json:
    arguments: Json = params.arguments or {}
    if _AS_TEXT in arguments:
        arguments = read_json(arguments[_AS_TEXT])
    return arguments


def _convert_result(ended: CallEnded) -> types.CallToolResult:
    is_error = ended.state != "done"
    text = ended.result.removeprefix("[error] ") if is_error else ended.result
    content = [types.TextContent(text=text), *map(_convert_media, ended.media)]
    return types.CallToolResult(content=content, is_error=is_error)


def _convert_media(media: Media) -> types.ContentBlock:
    if media.is_image:
        return types.ImageContent(data=media.base64, mime_type=media.media_type)
    if media.media_type.startswith("audio/"):
        return types.AudioContent(data=media.base64, mime_type=media.media_type)
    file = types.BlobResourceContents(
        uri=f"toolchat:///{quote(media.name or 'result')}",
        mime_type=media.media_type,
        blob=media.base64,
    )
    return types.EmbeddedResource(resource=file)
