"""Finds the MCP servers that may be asked for resources and prompts."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from toolchat.core.errors import ToolchatError
from toolchat.core.status import OfferingsChanged
from toolchat.engine.parts import Parts
from toolchat.gate.offerings import OfferingRules

if TYPE_CHECKING:
    from toolchat.toolsets.mcp.offerings import ServerOfferings


class OfferingServers:
    def __init__(self, parts: Parts) -> None:
        self.rules: OfferingRules | None = None
        """These are the rules as they were last read. Without any, no server is permitted."""
        self._parts = parts
        self._known: dict[str, ServerOfferings] = {}

    @property
    def by_name(self) -> dict[str, "ServerOfferings"]:
        """A restart replaces a server's connection, and so all that was known through it."""
        known = {}
        for name, toolset in sorted(self._parts.catalog.servers.items()):
            from toolchat.toolsets.mcp.offerings import ServerOfferings  # This imports mcp.

            server = self._known.get(name)
            if server is None or server.connection is not toolset.connection:
                environment = self._parts.tool_environment
                server = ServerOfferings(toolset.connection, environment, self._announce_change)
            known[name] = server
        self._known = known
        return known

    @property
    def permitted(self) -> list["ServerOfferings"]:
        return [each for name, each in self.by_name.items() if self._find_hindrance(name) is None]

    async def read_rules(self) -> OfferingRules:
        try:
            self.rules = await asyncio.to_thread(OfferingRules, self._parts.gate.policy)
        except ToolchatError:
            self.rules = None
            raise
        return self.rules

    @asynccontextmanager
    async def using(self, name: str) -> AsyncIterator[tuple["ServerOfferings", OfferingRules]]:
        """Keep a server from restarting, or raise ToolchatError if it may not be asked."""
        async with self._parts.catalog.in_use():
            rules = await self.read_rules()
            hindrance = self._find_hindrance(name)
            if hindrance is not None:
                raise ToolchatError(hindrance)
            if name not in self.by_name:
                raise ToolchatError(f"{name} did not load")
            yield self.by_name[name], rules

    def _find_hindrance(self, name: str) -> str | None:
        if self.rules is None:
            return "the rules cannot be read"
        if not self._parts.toolbox.is_enabled(name):
            return f"{name} is switched off"
        return self.rules.judge(name)

    def _announce_change(self) -> None:
        warnings = [each for server in self.permitted for each in server.list_problems()]
        self._parts.warnings.update("offerings", warnings)
        self._parts.events.publish(OfferingsChanged())
