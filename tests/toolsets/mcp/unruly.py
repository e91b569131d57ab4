"""Runs the unruly server as the namespace `unruly`."""

import sys
from pathlib import Path

from toolchat.config.schema import McpServer


async def start(tools, quirk="", **entry):
    script = str(Path(__file__).with_name("unruly_server.py"))
    tools.servers = {"unruly": McpServer(command=sys.executable, args=[script, quirk], **entry)}
    await tools.load()
    return tools.namespace("unruly")


async def run(tools, code, lines=None):
    """Return the result's text. The call's traffic is added to `lines`."""
    call = await tools.validate("unruly.run", code=code)
    result = await tools.run(call, show_traffic=None if lines is None else lines.extend)
    return result.text


def select(lines, kind):
    return [line.text for line in lines if line.kind == kind]
