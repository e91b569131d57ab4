"""MCP servers as namespaces."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.world import until
from toolchat import events as ev

SMALL = [sys.executable, "-P", str(Path(__file__).with_name("support") / "mcp_server.py")]


async def chat_with(world, **servers):
    file = world.write("mcp.json", b"\xef\xbb\xbf" + json.dumps({"mcpServers": servers}).encode())
    chat = world.chat("approve", mcp=(file,))
    await chat.bench.refresh()
    await chat.bench.catalog.wait()
    return chat


@contextmanager
def on_a_free_port(command):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([*command, str(port)], env=os.environ | {"PORT": str(port)}) as process:
        try:
            yield port, process
        finally:
            process.kill()


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


async def test_a_server_passes_the_same_gate_and_its_faults_cost_only_its_calls(world):
    small = {"type": "stdio", "command": SMALL[0], "args": SMALL[1:], "timeout": 2}
    chat = await chat_with(world, small=small, missing={"command": "no-such-program"})
    assert "missing did not load" in world.of(ev.Notice)[0].text
    assert await world.turn(chat, ("small.add", {"a": 1, "b": None})) == ["2"]
    assert world.questions[0].call.spec.effect == "irreversible"
    assert "not of type" in (await chat.call("small.add", '{"a": "x"}')).shown
    for how in ("hang", "die"):
        bad, beside = await world.turn(chat, ("small.act_up", {"how": how}), ("lab.echo", {"text": "a"}))
        assert bad.startswith("[error]") and beside == "a"
        assert (await chat.call("small.add", '{"a": 2}')).shown == "3"


async def test_streamable_http_and_the_users_word_on_effects(world):
    with on_a_free_port(SMALL) as (port, process):
        await until(lambda: listening(port))
        chat = await chat_with(world, web={"url": f"http://127.0.0.1:{port}/mcp", "effects": {"add": "read"}})
        assert await world.turn(chat, ("web.add", {"a": 1})) == ["2"] and world.questions == []
        process.kill()
        process.wait()
        dead, beside = await world.turn(chat, ("web.add", {"a": 1}), ("lab.echo", {"text": "a"}))
        assert dead.startswith("[error]") and beside == "a"


@pytest.mark.real
async def test_real_servers(world):
    chat = await chat_with(world, time={"command": "mcp-server-time"}, everything={"command": "mcp-server-everything"})
    assert "Asia/Tokyo" in (await chat.call("time.get_current_time", '{"timezone": "Asia/Tokyo"}')).shown
    assert "привет" in (await chat.call("everything.echo", '{"message": "привет"}')).shown
    assert (await chat.call("everything.get-tiny-image", "{}")).media[0].media_type == "image/png"
