"""A reload goes on when whoever asked for it is cancelled, as a turn is by Escape."""

import asyncio
import os
import signal
from dataclasses import replace

import psutil

from tests.support.waiting import until
from tests.toolsets.harness import has_ended
from tests.toolsets.mcp.test_neighbours import SERIAL
from toolchat.toolsets.plugins.folder import PluginFolder

VERSIONED = """
    @tool(effect="read")
    def pid():
        return os.getpid()
"""


async def cancel_a_reload(tools):
    """Cancel once the old toolset has begun to close, which a stopped process drags out."""
    reload = asyncio.create_task(tools.sync())
    await until(lambda: tools.catalog._use.is_held)
    reload.cancel()
    await asyncio.wait([reload])
    assert reload.cancelled()


async def test_a_saved_plugin_and_its_hosts_other_plugin_survive(tools):
    tools.plugin("saved.py", VERSIONED)
    tools.plugin("other.py", VERSIONED)
    tools.folders = [PluginFolder(tools.plugin_folder, shipped=True)]
    await tools.load()
    os.kill(int(await tools.text("saved.pid")), signal.SIGSTOP)
    tools.plugin("saved.py", VERSIONED.replace("def pid", "def renamed"))

    await cancel_a_reload(tools)

    await until(lambda: tools.spec("saved.renamed"))
    assert await tools.text("saved.renamed") == await tools.text("other.pid")


async def test_a_changed_server_comes_back_and_the_old_one_ends(tools):
    tools.servers = {"serial": SERIAL}
    await tools.load()
    children = psutil.Process().children(recursive=True)
    old = [child.pid for child in children if SERIAL.args[-1] in child.cmdline()]
    await tools.error("serial.hang")
    tools.servers = {"serial": replace(SERIAL, timeout=7)}

    await cancel_a_reload(tools)

    await until(lambda: tools.spec("serial.ok") and tools.spec("serial.ok").timeout == 7)
    assert await tools.text("serial.ok") == "true"
    assert old
    assert all(map(has_ended, old))
