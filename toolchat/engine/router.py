"""Puts every source of tools behind the one Toolset that the gate uses."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from toolchat.core.tools import Json, ToolSpec
from toolchat.core.toolset import CallContext, ToolResult, Toolset, ValidatedCall
from toolchat.engine.builtin_tools import BUILTIN_TOOLS, BuiltinToolset
from toolchat.sdk.api import Preview
from toolchat.toolsets.catalog import Catalog


class ToolRouter:
    """Hands each call to the toolset of its namespace."""

    def __init__(self, catalog: Catalog, builtin: BuiltinToolset) -> None:
        self._catalog = catalog
        self._builtin = builtin

    @property
    def tools(self) -> list[ToolSpec]:
        return [*self._catalog.tools, *BUILTIN_TOOLS]

    def in_use(self) -> AbstractAsyncContextManager[None]:
        return self._catalog.in_use()

    async def validate(self, spec: ToolSpec, arguments: Json) -> ValidatedCall:
        return await self._toolset_of(spec).validate(spec, arguments)

    async def preview(self, call: ValidatedCall, context: CallContext) -> Preview | None:
        return await self._toolset_of(call.spec).preview(call, context)

    async def run(
        self,
        call: ValidatedCall,
        context: CallContext,
        on_progress: Callable[[str], None],
    ) -> ToolResult:
        return await self._toolset_of(call.spec).run(call, context, on_progress)

    def _toolset_of(self, spec: ToolSpec) -> Toolset:
        if not spec.namespace:
            return self._builtin
        return self._catalog.toolset(spec.namespace)
