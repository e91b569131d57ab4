"""A small MCP server. With a port as its argument it speaks HTTP, otherwise stdio."""

import asyncio
import os
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver import Context

server = MCPServer("small")


@server.tool(annotations={"readOnlyHint": True})
async def add(context: Context, a: int, b: int = 1) -> int:
    """Add two numbers."""
    print("noise", file=sys.stderr)
    await context.debug("adding")
    return a + b


@server.tool(name="act.up")
async def act_up(how: str) -> str:
    """Die or hang."""
    if how == "die":
        os._exit(1)
    await asyncio.sleep(600)
    return how


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
