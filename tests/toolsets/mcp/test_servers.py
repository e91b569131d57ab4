"""MCP servers as namespaces."""

import asyncio
import os
import socket
import subprocess
import sys
import threading
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.environment import KEY
from tests.support.waiting import PATIENCE_SECONDS, until
from tests.toolsets.harness import SUPPORT
from tests.toolsets.mcp.web_server import WebServer
from toolchat.config.schema import McpServer
from toolchat.core.errors import CallError
from toolchat.core.status import ToolsChanged
from toolchat.util.masking import MASK

SMALL = McpServer(command=sys.executable, args=["-P", str(SUPPORT / "mcp_server.py")])
BUSY = replace(SMALL, args=["-P", str(Path(__file__).with_name("busy_server.py"))])


async def connect(tools, **servers):
    tools.servers = servers
    await tools.load()
    return tools


@pytest.fixture
async def small(tools):
    return await connect(tools, small=SMALL)


@pytest.fixture
async def busy(tools):
    return await connect(tools, busy=BUSY)


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@asynccontextmanager
async def run_everything(transport, port):
    variables = os.environ | {"PORT": str(port)}
    with subprocess.Popen(["mcp-server-everything", transport], env=variables) as process:
        try:
            await until(lambda: is_listening(port))
            yield
        finally:
            process.kill()


@pytest.fixture
async def web_process(tools, environment):
    """Run the small server over HTTP, as the namespace `web`."""
    port = find_free_port()
    command = [SMALL.command, *SMALL.args, str(port)]
    with subprocess.Popen(command, env=environment.variables) as process:
        try:
            await until(lambda: is_listening(port))
            await connect(tools, web=McpServer(url=f"http://127.0.0.1:{port}/mcp"))
            yield process
        finally:
            process.kill()


async def test_a_server_answers_over_stdio(small):
    assert await small.text("small.add", a=1) == "2"


async def test_a_server_answers_over_http(tools, web_process):
    assert await tools.text("web.add", a=1) == "2"


async def test_a_dead_http_server_fails_the_call(tools, web_process):
    web_process.kill()
    web_process.wait()
    assert "the MCP server" in str(await tools.error("web.add", a=1))


async def test_a_servers_own_hint_does_not_make_a_tool_a_read(small):
    assert small.spec("small.add").effect == "irreversible"


async def test_the_users_last_matching_word_on_effects_counts(tools):
    await connect(tools, small=replace(SMALL, effects={"*": "write", "add": "read"}))
    assert [spec.effect for spec in tools.catalog.tools] == ["read", "write"]


async def test_a_server_has_no_previews(small):
    assert await small.preview(await small.validate("small.add", a=1)) is None


async def test_a_missing_program_is_named_and_costs_only_itself(tools):
    await connect(tools, small=SMALL, missing=McpServer(command="no-such-program"))
    [notice] = tools.notices
    assert notice.startswith("missing did not load: ")
    assert tools.namespace("small").state == "ready"


async def test_the_last_words_of_a_server_are_kept_and_masked(tools):
    await connect(tools, bad=replace(SMALL, args=["-c", f"raise SystemExit('bad {KEY}')"]))
    assert f"bad {MASK}" in tools.namespace("bad").debug


@pytest.mark.parametrize(
    ("how", "timeout", "told"),
    [("hang", 0.5, "the server may still carry it out"), ("die", 30, "the MCP server failed")],
)
async def test_a_fault_costs_only_its_call(small, how, timeout, told):
    call = await small.validate("small.act_up", how=how)
    with pytest.raises(CallError, match=told):
        await small.run(replace(call, spec=replace(call.spec, timeout=timeout)))
    assert await small.text("small.add", a=2) == "3"


async def test_a_tool_that_the_server_no_longer_has_is_not_called(small):
    call = await small.validate("small.add", a=1)
    with pytest.raises(CallError, match="it dropped this tool"):
        await small.run(replace(call, spec=replace(call.spec, name="small.gone")))


async def test_a_changed_entry_restarts_the_server(small):
    await connect(small, small=replace(SMALL, description="Sums.", timeout=7))
    assert small.namespace("small").description == "Sums."
    assert small.spec("small.add").timeout == 7


async def test_the_instructions_describe_a_server_by_default(busy):
    assert busy.namespace("busy").description == "Keeps busy."


async def test_tools_whose_names_become_alike_stay_apart(busy):
    assert await busy.text("busy.same_name") == "dotted"
    assert await busy.text("busy.same_name_") == "plain"


async def test_progress_reaches_the_caller(busy):
    await busy.result("busy.work")
    await until(lambda: len(busy.progress) == 3)
    assert busy.progress == ["1", "2 of 4", "nearly"]


async def test_a_changed_list_is_read_again_and_published(busy):
    busy.events.clear()
    async with asyncio.timeout(PATIENCE_SECONDS):
        while not busy.spec("busy.grown"):  # The subscription may not have been made yet.
            await busy.result("busy.grow")
    assert ToolsChanged() in busy.events


async def test_a_variable_reaches_the_server_as_it_is(tools):
    await connect(tools, busy=replace(BUSY, env={"WHERE": "$HOME"}))
    assert await tools.text("busy.variable", name="WHERE") == "$HOME"


async def test_a_server_does_not_inherit_keys(busy):
    assert await busy.text("busy.variable", name="TOOLCHAT_API_KEY") == "unset"


@pytest.mark.real
async def test_the_real_time_server(tools):
    await connect(tools, time=McpServer(command="mcp-server-time"))
    assert "Asia/Tokyo" in await tools.text("time.get_current_time", timezone="Asia/Tokyo")


@pytest.mark.real
async def test_the_real_everything_server_echoes(tools):
    await connect(tools, everything=McpServer(command="mcp-server-everything"))
    assert "привет" in await tools.text("everything.echo", message="привет")


@pytest.mark.real
async def test_the_real_everything_server_sends_an_image(tools):
    await connect(tools, everything=McpServer(command="mcp-server-everything"))
    result = await tools.result("everything.get-tiny-image")
    assert result.media[0].media_type == "image/png"


@pytest.mark.real
@pytest.mark.parametrize(
    ("transport", "path", "named"), [("streamableHttp", "mcp", "HTTP"), ("sse", "sse", "SSE")]
)
async def test_the_real_everything_server_answers_over_the_web_and_after_a_restart(
    tools, transport, path, named
):
    port = find_free_port()
    async with run_everything(transport, port):
        await connect(tools, everything=McpServer(url=f"http://127.0.0.1:{port}/{path}"))
        assert tools.namespace("everything").protocol.startswith(named)
        assert "one" in await tools.text("everything.echo", message="one")

    async with run_everything(transport, port):
        assert "two" in await tools.text("everything.echo", message="two")


@pytest.mark.real
async def test_the_real_everything_server_gets_the_workspace_as_its_root(tools):
    await connect(tools, everything=McpServer(command="mcp-server-everything"))
    await until(lambda: tools.spec("everything.get-roots-list"))
    assert tools.workspace.as_uri() in await tools.text("everything.get-roots-list")


async def test_the_http_client_reads_the_variables_on_the_loop(tools, monkeypatch):
    """The loop briefly takes OpenAI's variables out, which breaks a thread that is listing them."""
    threads = set()
    list_variables = os.environ.items

    def note_thread():
        threads.add(threading.current_thread())
        return list_variables()

    monkeypatch.setattr(os.environ, "items", note_thread)

    with closing(WebServer()) as web:
        await connect(tools, web=McpServer(url=f"{web.address}/mcp"))

    assert threads <= {threading.current_thread()}
