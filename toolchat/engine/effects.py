"""Lets the user adopt an MCP server's hints as the effects of its tools."""

import asyncio
from collections.abc import Sequence

from toolchat.core.hints import find_adoptable_hint
from toolchat.core.status import ToolsChanged
from toolchat.core.tools import ToolSpec
from toolchat.engine.parts import Parts


class Effects:
    """Once this exists, the catalog reports each tool with its adopted effect."""

    def __init__(self, parts: Parts) -> None:
        self._adoptions = parts.gate.policy.adoptions
        self._events = parts.events
        parts.catalog.revise = self._adoptions.apply

    async def adopt(self, tools: Sequence[ToolSpec]) -> None:
        """Adopt the hints for this workspace, for as long as the tools are as they are here."""
        hinted = [spec for spec in tools if find_adoptable_hint(spec) is not None]
        await asyncio.to_thread(self._adoptions.adopt, hinted)
        self._events.publish(ToolsChanged())

    async def take_back(self, tools: Sequence[ToolSpec]) -> None:
        await asyncio.to_thread(self._adoptions.take_back, tools)
        self._events.publish(ToolsChanged())

    def explain_lapse(self, spec: ToolSpec) -> str | None:
        """If a tool has lost the effect that was adopted for it, say why."""
        return self._adoptions.explain_lapse(spec)
