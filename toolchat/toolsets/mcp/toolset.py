"""One MCP server as a toolset."""

import asyncio
from collections.abc import Callable

from toolchat.config.schema import McpServer
from toolchat.core.tools import Json, Namespace, ToolSpec
from toolchat.core.toolset import CallContext, ProgressHandler, ToolResult, ValidatedCall
from toolchat.core.traffic import TrafficLine
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.mcp.calls import Caller
from toolchat.toolsets.mcp.connection import Connection
from toolchat.toolsets.mcp.results import convert_result
from toolchat.toolsets.schemas.validation import validate_by_schema


class McpToolset:
    """Passes calls to a server. `Toolset` says what each method guarantees."""

    def __init__(
        self,
        name: str,
        config: McpServer,
        environment: ToolEnvironment,
        on_change: Callable[[], None],
    ) -> None:
        """`on_change` is called whenever `namespace` has changed, as a server's can at any time."""
        self._connection = Connection(name, config, environment, on_change)
        self._caller = Caller(self._connection)

    @property
    def namespace(self) -> Namespace:
        return self._connection.namespace

    @property
    def connection(self) -> Connection:
        return self._connection

    @property
    def traffic(self) -> list[TrafficLine]:
        """These are the server's recent lines, from its start, its calls and the time between."""
        return self._connection.traffic.read()

    async def load(self) -> None:
        await self._connection.open()

    async def close(self) -> None:
        await self._connection.close()

    async def validate(self, spec: ToolSpec, arguments: Json) -> ValidatedCall:
        return await asyncio.to_thread(validate_by_schema, spec, arguments)

    async def preview(self, call: ValidatedCall, context: CallContext) -> None:
        return None

    async def run(
        self,
        call: ValidatedCall,
        context: CallContext,
        on_progress: ProgressHandler,
    ) -> ToolResult:
        reply = await self._caller.call(call, on_progress, context.show_traffic)
        return await asyncio.to_thread(convert_result, reply, call.spec)
