"""A small MCP server. With a port as its argument it speaks HTTP, otherwise stdio."""

import asyncio
import os
import sys

from mcp.server import MCPServer

server = MCPServer("small")


@server.tool(annotations={"readOnlyHint": True})
def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    print("noise", file=sys.stderr)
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
