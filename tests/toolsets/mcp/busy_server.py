"""An MCP server that reports progress, changes its tools, and shows its environment."""

import os

from mcp.server import MCPServer
from mcp.server.mcpserver import Context

server = MCPServer("busy", instructions="Keeps\nbusy.")


@server.tool()
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
async def work(context: Context) -> str:
    await context.report_progress(1)
    await context.report_progress(2, 4)
    await context.report_progress(3, 4, "nearly")
    return "done"


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(variable, name="grown")
    await context.notify_tools_changed()
    return "grown"


@server.tool(name="same.name")
def dotted() -> str:
    return "dotted"


@server.tool(name="same_name")
def plain() -> str:
    return "plain"


if __name__ == "__main__":
    server.run()
