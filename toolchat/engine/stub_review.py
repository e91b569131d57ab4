"""Checks the stubs against a turn's tools, before anything is sent."""

import asyncio

from toolchat.engine.builtin_tools import BUILTIN_TOOLS
from toolchat.engine.parts import Parts


async def review_stubs(parts: Parts) -> None:
    """Raise ConfigError for a mistake in the file."""
    stubs = parts.gate.stubs
    if stubs.path is None:
        return
    tools = [*parts.catalog.request_tools.values(), *parts.catalog.tools, *BUILTIN_TOOLS]
    unready = [
        each.name for each in parts.catalog.namespaces if each.state != "ready" or each.error
    ]
    unready += parts.places.mcp.latest.awaiting_trust
    parts.warnings.update("stubs", await asyncio.to_thread(stubs.review, tools, unready))
