"""`toolchat tools serve`, with the SDK's own client and with bare pipes."""

import asyncio
import base64
import json
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import mcp
import pytest
from mcp.client.stdio import stdio_client

from tests.cli.processes import start
from tests.support.waiting import PATIENCE_SECONDS, until
from tests.support.world import LAB

SERVE = ["tools", "serve", "--tools", str(LAB)]
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}
FILES = '''
import subprocess, sys

@tool(effect="read")
def report() -> File:
    """Give a document."""
    return File(b"%PDF-1.4", "application/pdf", "a report.pdf")

@tool(effect="read")
def noisy() -> str:
    """Print, and read stdin."""
    print("not a frame")
    subprocess.run("echo nor this; cat", shell=True)
    return repr(sys.stdin.read())
'''
TILL = '''
from decimal import Decimal

@tool(effect="read")
def quote(amount: Decimal) -> str:
    """Repeat an amount."""
    return f"{amount} due"
'''
NEW_PLUGIN = '@tool(effect="read")\ndef get() -> int:\n    """Get one."""\n    return 1'

both_eras = pytest.mark.parametrize("mode", ["auto", "legacy"])


@asynccontextmanager
async def connect(world, mode, **options):
    command = mcp.StdioServerParameters(
        command=sys.executable,
        args=["-m", "toolchat", *SERVE],
        env=world.variables,
        cwd=world.folder,
    )
    with (world.folders.home / "stderr").open("w") as stderr:
        async with (
            asyncio.timeout(4 * PATIENCE_SECONDS),
            mcp.Client(stdio_client(command, errlog=stderr), mode=mode, **options) as client,
        ):
            yield client


def write_frames(*calls):
    frames = [{"id": 0, "method": "initialize", "params": HELLO}]
    frames.append({"method": "notifications/initialized"})
    for number, (name, arguments) in enumerate(calls, 1):
        params = {"name": name, "arguments": arguments}
        frames.append({"id": number, "method": "tools/call", "params": params})
    return "".join(json.dumps({"jsonrpc": "2.0", **frame}) + "\r\n" for frame in frames)


def show_session(world):
    [session] = json.loads(world.cli("sessions", "list", "--json").stdout)
    return world.cli("sessions", "show", session["id"]).stdout


@both_eras
async def test_a_client_gets_results_of_every_kind(world, mode):
    world.plugin("files.py", FILES)
    world.configure('[settings.lab]\nregion = "north"')
    progress = []

    async def note_progress(step, total, message):
        progress.append((step, message))

    async with connect(world, mode) as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        echo = await client.call_tool("lab__echo", {"text": "é"})
        picture = await client.call_tool("lab__picture")
        report = await client.call_tool("files__report")
        noisy = await client.call_tool("files__noisy")
        fault = await client.call_tool("lab__fault", {"how": "badly"})
        await client.call_tool("lab__known", progress_callback=note_progress)

    assert {name.partition("__")[0] for name in names} == {"files", "lab"}
    assert (echo.is_error, echo.content[0].text) == (False, "é")
    assert base64.b64decode(picture.content[1].data) == b"dot"
    assert base64.b64decode(report.content[1].resource.blob) == b"%PDF-1.4"
    assert noisy.content[0].text == "''"
    assert fault.is_error
    assert fault.content[0].text.startswith("LookupError: badly")
    assert progress == [(1, "halfway")]


@both_eras
async def test_a_client_hears_of_a_saved_plugin_and_can_cancel_a_call(world, mode):
    changed = asyncio.Event()

    async def handle(message):
        if getattr(message, "method", None) == "notifications/tools/list_changed":
            changed.set()

    async with connect(world, mode, message_handler=handle) as client:
        waiting = asyncio.create_task(client.call_tool("lab__wait", {"name": "begun"}))
        await until(lambda: "begun" in world.runs)
        waiting.cancel()
        await client.list_tools()
        if mode == "legacy":
            world.plugin("added.py", NEW_PLUGIN)
            await changed.wait()
        else:
            async with client.listen(tools_list_changed=True) as changes:
                world.plugin("added.py", NEW_PLUGIN)
                await anext(aiter(changes))
        added = await client.call_tool("added__get")

    assert added.content[0].text == "1"
    assert "cancelled while it was running" in show_session(world)


def test_piped_requests_are_answered_with_nothing_but_frames_and_no_session_is_empty(world):
    done = world.cli(*SERVE, stdin="\ufeff" + write_frames())

    assert done.returncode == 0
    assert [json.loads(line)["id"] for line in done.stdout.splitlines()] == [0]
    assert json.loads(world.cli("sessions", "list", "--json").stdout) == []


@pytest.mark.parametrize("ending", ["end of input", "signal"])
async def test_it_ends_in_order_during_a_call(world, ending):
    with start(world, *SERVE, stdin=subprocess.PIPE, text=True) as server:
        print(write_frames(("lab__wait", {"name": "begun"})), file=server.stdin, flush=True)
        await until(lambda: "begun" in world.runs)

        if ending == "signal":
            server.send_signal(signal.SIGTERM)
        else:
            server.stdin.close()

        assert server.wait(PATIENCE_SECONDS) == (130 if ending == "signal" else 0)
        assert "cut short" not in server.stderr.read()
    assert "cancelled while it was running" in show_session(world)


async def test_it_starts_no_mcp_server(world):
    world.configure('[mcp.other]\ncommand = "touch"\nargs = ["started"]')

    async with connect(world, "legacy") as client:
        await client.list_tools()

    assert not (world.folder / "started").exists()


def test_a_stub_answers_in_place_of_a_served_tool(world):
    stubs = world.write("stubs.toml", '[[stub]]\ntool = "lab.send"\nresult = "Pretended"\n')

    with start(world, *SERVE, "--stubs", stubs, stdin=subprocess.PIPE) as process:
        process.stdin.write(write_frames(("lab__send", {"to": "ada"})).encode())
        process.stdin.flush()
        replies = [process.stdout.readline(), process.stdout.readline()]

    assert b"Pretended" in replies[1]
    assert world.runs == []


def test_an_mcp_option_is_refused(world):
    file = world.write("servers.json", '{"mcpServers": {}}')

    done = world.cli(*SERVE, "--mcp", file)

    assert done.returncode == 2
    assert "starts no MCP server" in done.stderr


def test_a_number_keeps_its_digits(world):
    world.plugin("till.py", TILL)
    frames = write_frames(("till__quote", {"amount": 0.5})).replace("0.5", "12345678901234567.890")

    done = world.cli(*SERVE, stdin=frames)

    result = json.loads(done.stdout.splitlines()[-1])["result"]
    assert result["content"][0]["text"] == "12345678901234567.890 due"
