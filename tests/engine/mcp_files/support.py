"""MCP files to try, and what toolchat makes of them."""

import json

from tests.engine.support import NO_TOOLS
from toolchat.config.schema import UnusableServer

TOKEN = "tk-81c5f0a7d93e4b26"


def write_servers(world, file="mcp.json", table="mcpServers", **entries):
    return world.write(file, json.dumps({table: entries}, indent=2))


def leaving_a_mark(name):
    """This entry speaks no MCP. It only writes its arguments into a file, to show that it ran."""
    return {"command": "sh", "args": ["-c", f'echo "$@" >> {name}.ran', "sh"]}


def has_run(world, name):
    return (world.folder / f"{name}.ran").exists()


async def read_servers(world, *given, **options):
    """Open a workspace, and return its servers without starting them."""
    workspace = await world.open(mcp=given, **NO_TOOLS | options)
    return workspace._parts.places.read_servers()


async def read_one(world, entry, file="mcp.json", table="mcpServers", **options):
    return (await read_servers(world, write_servers(world, file, table, a=entry), **options))["a"]


async def load(world, *given, **options):
    conversation = await world.conversation(mcp=given, **NO_TOOLS | options)
    await world.workspace.tools.load_all()
    return conversation


def problem_of(server):
    assert isinstance(server, UnusableServer)
    return server.problem
