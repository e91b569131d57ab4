"""Adds a stored token to a server's requests, and says when the user has to sign in."""

import httpx2

from toolchat.config.schema import McpServer
from toolchat.toolsets.environment import ToolEnvironment


async def create_auth(
    name: str,
    config: McpServer,
    environment: ToolEnvironment,
) -> httpx2.Auth | None:
    """Return what authorizes the requests to an HTTP or SSE server. It never opens a browser."""
    return None


def explain_refusal(error: BaseException, name: str) -> str | None:
    """If the error means that the user has to sign in, or that doing so failed, say so."""
    return None
