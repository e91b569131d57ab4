"""Runs a command in this process, which spares a test the imports of a new one."""

import asyncio

from click.testing import CliRunner

from toolchat.cli.root import root
from toolchat.core.errors import ToolchatError
from toolchat.util.environment import Environment


async def invoke(world, *words):
    """Return click's result. A ToolchatError is its `exception`."""
    words = ["--workspace", str(world.folder), *map(str, words)]
    environment = Environment(dict(world.variables), world.folders)
    result = await asyncio.to_thread(CliRunner().invoke, root, words, obj=environment)
    if not isinstance(result.exception, SystemExit | ToolchatError | None):
        raise result.exception
    return result
