"""A call that is stuck, fatal or malformed does not cost the later calls to its server."""

import asyncio
import json
import sys
from pathlib import Path

import pytest

from tests.support.waiting import until
from toolchat.config.schema import McpServer

SERIAL = McpServer(
    command=sys.executable,
    args=["-P", str(Path(__file__).with_name("serial_server.py"))],
    effects={"*": "read", "*change": "write"},
    timeout=1,
)


@pytest.fixture
async def serial(tools):
    tools.servers = {"serial": SERIAL}
    await tools.load()
    return tools


def count_runs(tools, word):
    return (tools.workspace / "runs").read_text().split().count(word)


@pytest.mark.parametrize(("culprit", "told"), [("hang", "timed out"), ("die", "server failed")])
async def test_a_read_behind_a_faulty_one_is_told_so_and_not_sent_again(serial, culprit, told):
    bad = await serial.validate(f"serial.{culprit}")
    good = await serial.validate("serial.ok")

    errors = await asyncio.gather(serial.run(bad), serial.run(good), return_exceptions=True)

    assert told in str(errors[0])
    assert "Another call to the same server may be the cause" in str(errors[1])
    assert count_runs(serial, "ok") == 0
    assert await serial.text("serial.ok") == "true"


async def test_a_change_after_a_stuck_call_runs_once_on_a_fresh_server(serial):
    await serial.error("serial.hang")

    assert await serial.text("serial.change") == "true"
    assert count_runs(serial, "change") == 1


async def test_a_stuck_change_is_not_sent_again(serial):
    change = asyncio.create_task(serial.error("serial.hanging_change"))
    await until(lambda: count_runs(serial, "hanging_change"))

    await serial.error("serial.ok")

    assert "may still carry it out" in str(await change)
    assert await serial.text("serial.ok") == "true"
    assert count_runs(serial, "hanging_change") == 1


async def test_a_malformed_result_does_not_end_the_connection(serial):
    await serial.result("serial.malformed")

    assert await serial.text("serial.ok") == "true"
    assert count_runs(serial, "start") == 1


def test_a_stray_line_prints_no_traceback(world):
    entry = {"command": SERIAL.command, "args": SERIAL.args}
    servers = world.write("mcp.json", json.dumps({"mcpServers": {"serial": entry}}))

    done = world.cli("tools", "call", "serial.malformed", "--no-builtin", "--mcp", servers)

    assert "a stray line" in done.stderr
    assert "Traceback" not in done.stderr
