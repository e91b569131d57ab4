"""A server that asks the user in each of the SDK's two ways."""

from typing import Annotated

from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("booking")


class Guest(BaseModel):
    name: str
    note: str | None = None


def ask() -> Elicit[Guest]:
    return Elicit("Who?", Guest)


@server.tool()
def before(guest: Annotated[Guest, Resolve(ask)]) -> str:
    return guest.name


@server.tool()
async def midway(context: Context) -> str:
    return (await context.elicit("Who?", Guest)).data.name


server.run()
