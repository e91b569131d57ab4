"""One MCP server as a toolset."""

import asyncio
import json
from collections.abc import Callable

import jsonschema
import mcp
import referencing

from toolchat.config.schema import McpServer
from toolchat.core.errors import CallError
from toolchat.core.tools import Json, Namespace, ToolSpec
from toolchat.core.toolset import CallContext, ToolResult, ValidatedCall
from toolchat.dialects.defaults import fill_defaults
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.mcp.connection import Connection
from toolchat.toolsets.mcp.errors import describe_error
from toolchat.toolsets.mcp.results import convert_result
from toolchat.util.text import one_line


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

    @property
    def namespace(self) -> Namespace:
        return self._connection.namespace

    async def load(self) -> None:
        await self._connection.open()

    async def close(self) -> None:
        await self._connection.close()

    async def validate(self, spec: ToolSpec, arguments: Json) -> ValidatedCall:
        await asyncio.to_thread(_check_arguments, spec.parameters, arguments)
        values = fill_defaults(arguments, spec.parameters)
        return ValidatedCall(spec, arguments, json.dumps(values, sort_keys=True))

    async def preview(self, call: ValidatedCall, context: CallContext) -> None:
        return None

    async def run(
        self,
        call: ValidatedCall,
        context: CallContext,
        on_progress: Callable[[str], None],
    ) -> ToolResult:
        client = await self._connection.open()
        tool = self._connection.find_tool(call.spec.name)
        if client is None or tool is None:
            reason = self.namespace.error or "it dropped this tool"
            raise CallError(f"the MCP server is unavailable: {reason}")

        async def report(progress: float, total: float | None, message: str | None) -> None:
            on_progress(message or _format_progress(progress, total))

        try:
            async with asyncio.timeout(call.spec.timeout):
                reply = await client.call_tool(
                    tool.remote_name,
                    call.arguments,
                    progress_callback=report,
                )
        except TimeoutError:
            raise CallError(
                f"timed out after {call.spec.timeout:g} s; the server may still carry it out"
            ) from None
        except Exception as error:
            if _is_connection_lost(error):
                await self._connection.close()  # The next call reconnects.
            raise CallError(f"the MCP server failed: {describe_error(error)}") from None
        return convert_result(reply)


def _check_arguments(schema: Json, arguments: Json) -> None:
    # The registry is empty, so that no reference in a server's schema is fetched.
    validator = jsonschema.Draft202012Validator(schema, registry=referencing.Registry())
    try:
        mismatch = jsonschema.exceptions.best_match(validator.iter_errors(arguments))
    except Exception as error:  # A broken schema fails in many ways.
        cause = describe_error(error)
        raise CallError(f"the server's schema for this tool is unusable ({cause})") from None
    if mismatch is not None:
        place = mismatch.json_path.removeprefix("$").lstrip(".") or "arguments"
        raise CallError(f"{place}: {one_line(mismatch.message, 300)}")


def _format_progress(progress: float, total: float | None) -> str:
    if total:
        return f"{progress:g} of {total:g}"
    return f"{progress:g}"


def _is_connection_lost(error: Exception) -> bool:
    """Tell a broken connection from an error that a working server has sent."""
    return isinstance(error, mcp.ConnectionClosedError) or not isinstance(error, mcp.MCPError)
