"""How a stdio server is started and spoken to, and what is told when it fails."""

import json
import sys
from dataclasses import replace

import pytest

from tests.support.waiting import until
from tests.toolsets.mcp.unruly import run, select, start
from toolchat import __version__
from toolchat.config.schema import McpServer
from toolchat.core.errors import CallError
from toolchat.toolsets.mcp import handshake, stdio
from toolchat.toolsets.mcp.printed import find_telling_line

DIE = "print('the ledger is locked', file=sys.stderr); sys.exit(3)"


@pytest.fixture
async def unruly(tools):
    await start(tools)
    return tools


async def start_code(tools, code):
    tools.servers = {"bad": McpServer(command=sys.executable, args=["-c", code])}
    await tools.load()
    return tools.namespace("bad")


@pytest.mark.parametrize("quirk", ["", "crash", "exit", "silent"])
async def test_an_old_server_works_whatever_the_probe_does_to_it(tools, quirk, monkeypatch):
    monkeypatch.setattr(handshake, "MAX_PROBE_SECONDS", 0.5)

    namespace = await start(tools, quirk, start_timeout=9)

    assert (namespace.protocol, namespace.error) == ("stdio, 2025-06-18", "")
    assert await run(tools, "") == "done"


async def test_a_slow_server_with_no_old_handshake_is_waited_for(tools, monkeypatch):
    monkeypatch.setattr(handshake, "MAX_PROBE_SECONDS", 0)
    code = """
import json, sys
for request in map(json.loads, sys.stdin):
    result = {"resultType": "complete", "ttlMs": 0, "cacheScope": "public", "tools": []}
    reply = {"result": result | {"supportedVersions": ["2026-07-28"], "capabilities": {}}}
    if request["method"] == "initialize":
        reply = {"error": {"code": -32601, "message": "no such method"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request.get("id"), **reply}), flush=True)
"""

    assert (await start_code(tools, code)).protocol == "stdio, 2026-07-28"


async def test_toolchat_names_itself_and_declares_no_sampling(unruly):
    told = json.loads(await run(unruly, "text = json.dumps(seen['initialize'])"))

    assert told["clientInfo"] == {"name": "toolchat", "version": __version__}
    assert set(told["capabilities"]) == {"elicitation", "roots"}


async def test_the_workspace_is_the_root(unruly):
    answer = json.loads(await run(unruly, "text = json.dumps(ask('roots/list'))"))

    assert answer["result"]["roots"] == [{"uri": unruly.workspace.as_uri(), "name": "work"}]


async def test_a_server_with_only_prompts_is_ready(tools):
    namespace = await start(tools, "no-tools")

    assert (namespace.state, namespace.error) == ("ready", "")


async def test_handlers_hear_of_a_notification(unruly):
    heard = []
    unruly.catalog.toolset("unruly").connection.notification_handlers.append(heard.append)

    await run(unruly, "send(method='notifications/prompts/list_changed')")

    await until(lambda: heard)
    assert heard == ["notifications/prompts/list_changed"]


async def test_a_changed_list_that_cannot_be_read_costs_no_call(unruly):
    await run(unruly, "seen['unlisted'] = 1; send(method='notifications/tools/list_changed')")

    await until(lambda: unruly.namespace("unruly").error)
    assert await run(unruly, "text = str(seen['unlisted'])") == "1"


async def test_a_banner_is_one_notice(tools, monkeypatch):
    notices = []
    monkeypatch.setattr(tools.environment.console, "notify", lambda text, _: notices.append(text))

    namespace = await start(tools, "banner")
    await run(tools, "print('more')")

    assert namespace.error == ""
    [notice] = notices
    assert notice.endswith(": * settings loaded")


async def test_a_reply_is_found_after_text_with_no_newline(unruly):
    assert await run(unruly, "print('working...', end='')") == "done"


async def test_a_request_that_the_server_logs_on_stdout_is_not_answered(unruly):
    await run(unruly, "print('got', json.dumps(request))")

    assert "error" not in str(unruly.catalog.toolset("unruly").traffic[-4:])


async def test_half_an_emoji_does_not_cost_the_result(unruly):
    assert await run(unruly, r"text = 'cut \ud83d'") == "cut \ufffd"


@pytest.mark.parametrize("fields", [{"result": "bare"}, {}])
async def test_a_malformed_reply_fails_its_call_at_once(unruly, fields):
    with pytest.raises(CallError, match="neither an object as its result nor an error"):
        await run(unruly, f"send(id=request['id'], **{fields}); text = None")


async def test_a_print_is_not_held_back(unruly):
    lines = []

    reply = "json.dumps({'jsonrpc': '2.0', 'id': request['id'], 'result': {}})"
    code = f"print('looking'); os.write(1, {reply}.encode() + b'\\n'); text = None"
    await run(unruly, code, lines)

    assert select(lines, "stdout") == ["looking"]


async def test_an_error_reply_is_given_whole_with_its_data(unruly):
    reply = {"code": -32602, "message": "no such day\n" * 50, "data": {"field": "day"}}

    error = await unruly.error(
        "unruly.run", code=f"send(id=request['id'], error={reply}); text = None"
    )

    assert f"error -32602: {reply['message']}" in str(error)
    assert json.loads(str(error).splitlines()[-1]) == {"field": "day"}


async def test_a_server_that_ends_before_it_reads_is_started_once(tools):
    await start_code(tools, "open('starts', 'a').write('start ')")

    assert (tools.workspace / "starts").read_text() == "start "


async def test_a_request_larger_than_a_pipe_arrives_whole(unruly):
    assert await run(unruly, f"text = str(len('{'x' * 500_000}'))") == "500000"


async def test_a_failed_start_gives_its_status_and_its_telling_line(tools):
    namespace = await start_code(tools, "import os; print('loading'); os.environ['DESK_URL']")

    assert namespace.error == "it exited with status 1: KeyError: 'DESK_URL'"
    assert namespace.debug.startswith("[stdout] loading\nTraceback")


async def test_a_fatal_signal_is_named(unruly):
    error = await unruly.error("unruly.run", code="os.kill(os.getpid(), 9)")

    assert "status 137 (SIGKILL)" in str(error)


async def test_usage_on_stdout_is_the_last_words_of_a_silent_stderr(tools):
    namespace = await start_code(tools, "print('usage: desk FOLDER', end='')")

    assert namespace.error == "it exited with status 0: usage: desk FOLDER"


async def test_a_server_that_never_answers_fails_at_its_start_timeout(tools):
    namespace = await start(tools, "mute", start_timeout=1)

    assert namespace.error.startswith("it did not answer within 1 s (its start_timeout)")


async def test_the_last_words_in_a_call_are_for_the_user_alone(unruly):
    error = await unruly.error("unruly.run", code=DIE)

    assert "status 3. The call's outcome is unknown" in str(error)
    assert "ledger" not in str(error)
    assert error.debug == "the ledger is locked"
    assert unruly.namespace("unruly").error == "it exited with status 3: the ledger is locked"


async def test_the_last_words_of_a_failed_restart_are_for_the_user_alone(tools):
    await start(tools, env={"PYTHONPATH": "."})
    await tools.error("unruly.run", code=DIE)
    (tools.workspace / "json.py").write_text("raise ValueError('no ledger')")

    error = await tools.error("unruly.run")

    assert str(error) == "the MCP server is unavailable: it exited with status 1"
    assert error.debug.endswith("ValueError: no ledger")
    assert error.did_not_run


async def test_a_death_while_idle_is_told_and_costs_no_call(unruly):
    await run(unruly, f"reply(request, 'bye'); {DIE}")
    await until(lambda: "the ledger is locked" in unruly.namespace("unruly").error)

    assert await run(unruly, "") == "done"
    assert unruly.namespace("unruly").error == ""


async def test_a_fatal_call_is_not_sent_again_even_as_a_read(unruly):
    call = await unruly.validate("unruly.run", code=DIE)

    with pytest.raises(CallError):
        await unruly.run(replace(call, spec=replace(call.spec, effect="read")))

    assert (unruly.workspace / "runs").read_text() == "run "


@pytest.mark.parametrize(
    ("before", "telling", "after"),
    [
        ("  throw err;", "Error: Cannot find module 'x'", "    at load\n}\nNode.js v22.1.0"),
        ("npm error code E404", "npm error 404 Not Found", "npm error A complete log is in: x"),
        ("starting", "panic: no token", "goroutine 1 [running]:\nmain.main()\nexit status 2"),
        ("KeyError: 'a'\n  | Traceback", "  | ValueError: b", "  +------"),
        ("usage: desk", "desk: error: FOLDER is required", ""),
    ],
)
def test_the_telling_line_is_found_among_stacks_and_advice(before, telling, after):
    lines = f"{before}\n{telling}\n{after}".splitlines()

    assert find_telling_line(lines) == telling.strip(" |")


async def test_an_enabled_tool_that_the_server_lacks_is_named(tools, monkeypatch):
    notices = []
    monkeypatch.setattr(tools.environment.console, "notify", lambda text, _: notices.append(text))

    await start(tools, enabled_tools=["r*", "rnu"])

    assert notices == ["unruly lists no tool for 'rnu' in its enabled_tools."]


async def test_a_command_that_serves_http_is_told_without_its_shutdown(tools, monkeypatch):
    monkeypatch.setattr(stdio, "GRACE_SECONDS", 1)
    code = "trap 'echo Finished >&2; exit' TERM; echo running on http://localhost:1 >&2; sleep 60"
    tools.servers = {"web": McpServer(command="sh", args=["-c", code], start_timeout=1)}

    await tools.load()

    assert "It seems to serve HTTP" in tools.namespace("web").error
    assert tools.namespace("web").debug == "running on http://localhost:1"


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("true", "Check that the program runs its server"),
        ("source", "No shell reads the command"),
        ("localhost:1/mcp", "An address starts with http://"),
        ("./server.py", "is not executable"),
    ],
)
async def test_a_usual_mistake_in_a_command_is_named(tools, command, advice):
    (tools.workspace / "server.py").write_text("")
    tools.servers = {"bad": McpServer(command=command)}

    await tools.load()

    assert advice in tools.namespace("bad").error
