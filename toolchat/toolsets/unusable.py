"""Stands in for an MCP server whose entry cannot be used, so that it costs only itself."""

from toolchat.config.schema import UnusableServer
from toolchat.core.errors import CallError
from toolchat.core.tools import Json, Namespace, ToolSpec
from toolchat.core.toolset import CallContext, ProgressHandler, ToolResult, ValidatedCall


class UnusableToolset:
    """A namespace that has failed before anything was started."""

    def __init__(self, name: str, server: UnusableServer) -> None:
        self.namespace = Namespace(
            name=name,
            kind="mcp",
            source=f"MCP: {server.origin}",
            state="failed",
            error=server.problem,
        )

    async def load(self) -> None:
        pass

    async def close(self) -> None:
        pass

    async def validate(self, spec: ToolSpec, arguments: Json) -> ValidatedCall:
        raise self._unavailable()

    async def preview(self, call: ValidatedCall, context: CallContext) -> None:
        raise self._unavailable()

    async def run(
        self,
        call: ValidatedCall,
        context: CallContext,
        on_progress: ProgressHandler,
    ) -> ToolResult:
        raise self._unavailable()

    def _unavailable(self) -> CallError:
        return CallError(f"the MCP server is unavailable: {self.namespace.error}")
