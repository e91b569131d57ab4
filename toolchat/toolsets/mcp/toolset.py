"""One MCP server as a toolset."""

import asyncio
import json
from collections.abc import Callable

import jsonschema
import referencing

from toolchat.config.schema import McpServer
from toolchat.core.errors import CallError
from toolchat.core.tools import Json, Namespace, ToolSpec
from toolchat.core.toolset import CallContext, ProgressHandler, ToolResult, ValidatedCall
from toolchat.dialects.defaults import drop_defaults, fill_defaults
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.mcp.calls import Caller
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
        self._caller = Caller(self._connection)

    @property
    def namespace(self) -> Namespace:
        return self._connection.namespace

    async def load(self) -> None:
        await self._connection.open()

    async def close(self) -> None:
        await self._connection.close()

    async def validate(self, spec: ToolSpec, arguments: Json) -> ValidatedCall:
        await asyncio.to_thread(_check_arguments, spec.parameters, arguments)
        values = json.dumps(fill_defaults(arguments, spec.parameters), sort_keys=True)
        chosen = json.dumps(drop_defaults(arguments, spec.parameters))
        return ValidatedCall(spec, arguments, values, chosen_arguments=chosen)

    async def preview(self, call: ValidatedCall, context: CallContext) -> None:
        return None

    async def run(
        self,
        call: ValidatedCall,
        context: CallContext,
        on_progress: ProgressHandler,
    ) -> ToolResult:
        return convert_result(await self._caller.call(call, on_progress))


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
