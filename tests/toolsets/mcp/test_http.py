"""Servers over streamable HTTP and SSE: fallbacks, sessions, and words for failures."""

import asyncio
import json
import threading
from contextlib import closing

import pytest

from tests.support.environment import KEY
from tests.support.waiting import PATIENCE_SECONDS, until
from tests.toolsets.mcp.unruly import select
from tests.toolsets.mcp.web_server import WebServer
from toolchat.config.schema import McpServer
from toolchat.core.errors import CallError
from toolchat.toolsets.mcp import connection, http
from toolchat.toolsets.mcp.errors import MAX_CAUSE_CHARS

BOTH = pytest.mark.parametrize("path", ["/mcp", "/sse"])
NO_VALID_SESSION = {"code": -32000, "message": "Bad Request: No valid session ID provided"}


@pytest.fixture
def web():
    with closing(WebServer()) as server:
        yield server


async def connect(tools, web, path="/mcp", **entry):
    tools.servers = {"web": McpServer(url=web.address + path, **entry)}
    await tools.load()
    return tools.namespace("web")


def hang_up(handler):
    pass


def answering(status):
    return lambda handler: handler.respond(status)


@pytest.mark.parametrize(
    ("path", "kind", "transport"),
    [("/mcp", "", "HTTP"), ("/sse", "", "SSE"), ("/sse", "sse", "SSE")],
)
async def test_the_transport_is_found_and_named(tools, web, path, kind, transport):
    namespace = await connect(tools, web, path, type=kind, headers={"X-Team": "blue"})

    assert namespace.protocol == f"{transport}, 2025-03-26"
    assert await tools.text("web.ping") == "pong"
    assert {headers["x-team"] for headers in web.headers_seen} == {"blue"}


async def test_the_type_http_is_never_tried_as_sse(tools, web):
    namespace = await connect(tools, web, "/sse", type="http")

    assert namespace.error.startswith("HTTP 405 Method Not Allowed")


@pytest.mark.parametrize("fault", [hang_up, lambda handler: handler.respond(500)])
async def test_a_server_that_the_probe_upsets_gets_the_old_handshake(tools, web, fault):
    web.faults["server/discover"] = fault

    assert (await connect(tools, web)).protocol == "HTTP, 2025-03-26"


@pytest.mark.parametrize(
    ("status", "kind", "body", "told"),
    [
        (503, "text/plain", "back at noon", "HTTP 503 Service Unavailable: back at noon."),
        (403, "application/json", '{"error": "no seat"}', "HTTP 403 Forbidden: no seat."),
        (404, "text/html", "<html>", "HTTP 404 Not Found."),
        (200, "text/html", "<html>", "HTTP 200 OK: the answer is text/html, and not MCP."),
    ],
)
async def test_a_failed_start_names_the_status_and_cause(tools, web, status, kind, body, told):
    web.faults["initialize"] = lambda handler: handler.respond(status, body, content_type=kind)

    assert (await connect(tools, web)).error.startswith(told)


@BOTH
async def test_a_server_that_is_not_there_is_named(tools, web, path):
    web.close()

    namespace = await connect(tools, web, path, type="sse" if path == "/sse" else "")

    assert f"cannot be reached at 127.0.0.1:{web.server_port}" in namespace.error


async def test_a_key_in_an_error_is_masked_before_it_is_cut(tools, web):
    body = "x" * (MAX_CAUSE_CHARS - 32) + KEY
    await connect(tools, web)
    web.faults["tools/call"] = lambda handler: handler.respond(502, body)

    assert KEY[:6] not in str(await tools.error("web.ping"))


@pytest.mark.parametrize(
    ("path", "method"), [("/mcp", "initialize"), ("/sse", "initialize"), ("/sse", "GET")]
)
async def test_headers_never_follow_a_redirect_to_another_origin(tools, web, path, method):
    with closing(WebServer()) as other:
        web.faults[method] = lambda handler: handler.respond(307, location=other.address + path)

        namespace = await connect(tools, web, path, headers={"X-Key": KEY})

    assert other.headers_seen == []
    assert f"the redirect to {other.address}{path} is not followed" in namespace.error


async def test_an_sse_endpoint_on_another_origin_is_not_used(tools, web, monkeypatch):
    monkeypatch.setattr(http, "MAX_ENDPOINT_SECONDS", 0.3)
    with closing(WebServer()) as other:
        web.endpoint = f"{other.address}/messages"

        namespace = await connect(tools, web, "/sse", type="sse")

    assert other.headers_seen == []
    assert "no endpoint on the same origin" in namespace.error


@pytest.mark.parametrize(
    "refusal",
    [(404, ""), (400, json.dumps({"jsonrpc": "2.0", "id": None, "error": NO_VALID_SESSION}))],
)
async def test_an_expired_session_is_renewed_and_each_call_runs_once(tools, web, refusal):
    await connect(tools, web)
    web.unknown_session = refusal
    web.session += 1

    texts = await asyncio.gather(*(tools.text("web.ping") for _ in range(4)))

    assert texts == ["pong"] * 4
    assert web.runs == 4


async def test_a_session_is_renewed_only_once_for_a_call(tools, web):
    await connect(tools, web)
    web.faults["tools/call"] = lambda handler: handler.respond(404)

    assert "HTTP 404 Not Found. The call did not run" in str(await tools.error("web.ping"))
    assert web.runs == 2


async def test_a_tools_own_session_is_not_taken_for_the_protocols(tools, web):
    await connect(tools, web)
    web.faults["tools/call"] = lambda handler: handler.respond(400, "the browser session is gone")

    await tools.error("web.ping")

    assert web.runs == 1


@BOTH
@pytest.mark.parametrize("fault", [hang_up, answering(504), answering(408), answering(303)])
async def test_a_call_whose_outcome_is_unknown_is_never_sent_again(tools, web, path, fault):
    await connect(tools, web, path, effects={"*": "read"})
    web.faults["tools/call"] = fault

    error = await tools.error("web.ping")

    assert "outcome is unknown" in str(error)
    assert not error.did_not_run
    assert web.runs == 1
    web.faults.clear()
    assert await tools.text("web.ping") == "pong"


async def test_a_call_to_a_server_that_has_gone_is_known_not_to_have_run(tools, web):
    await connect(tools, web)
    web.close()

    error = await tools.error("web.ping")

    assert str(error).endswith("The call did not run")
    assert error.did_not_run


async def test_a_broken_request_spares_the_one_beside_it(tools, web):
    may_answer = threading.Event()

    def answer_late(handler):
        web.faults["tools/call"] = hang_up
        may_answer.wait(PATIENCE_SECONDS)
        handler.respond(200, handler.write_reply(), content_type="application/json")

    await connect(tools, web)
    web.faults["tools/call"] = answer_late
    slow = asyncio.create_task(tools.text("web.ping"))
    await until(lambda: web.faults["tools/call"] is hang_up)

    await tools.error("web.ping")
    may_answer.set()

    assert await slow == "pong"


async def test_an_sse_stream_that_ended_while_idle_costs_no_call(tools, web):
    await connect(tools, web, "/sse")
    web.events.put(None)
    await until(lambda: tools.catalog.toolset("web").connection.client is None)

    assert await tools.text("web.ping") == "pong"


async def test_the_traffic_has_the_status_and_no_frame_that_never_came(tools, web):
    await connect(tools, web)
    web.faults["tools/call"] = lambda handler: handler.respond(502, "no upstream")
    lines = []

    with pytest.raises(CallError):
        await tools.run(await tools.validate("web.ping"), show_traffic=lines.extend)

    assert select(lines, "received") == ["HTTP 502 Bad Gateway no upstream"]


async def test_a_log_message_goes_to_the_call_on_whose_stream_it_came(tools, web):
    both_have_come = threading.Barrier(2, timeout=PATIENCE_SECONDS)

    def log_and_answer(handler):
        both_have_come.wait()
        params = {"level": "info", "data": handler.sent["params"]["arguments"]["word"]}
        log = json.dumps({"jsonrpc": "2.0", "method": "notifications/message", "params": params})
        events = f"data: {log}\n\ndata: {handler.write_reply()}\n\n"
        handler.respond(200, events, content_type="text/event-stream")

    async def read_logs(word):
        lines = []
        await tools.run(await tools.validate("web.ping", word=word), show_traffic=lines.extend)
        return select(lines, "log")

    await connect(tools, web)
    web.faults["tools/call"] = log_and_answer

    assert await asyncio.gather(read_logs("a"), read_logs("b")) == [["info: a"], ["info: b"]]


@pytest.mark.parametrize("is_used", [True, False])
async def test_a_new_server_that_has_restarted_is_subscribed_to_again(
    tools, web, is_used, monkeypatch
):
    monkeypatch.setattr(connection, "MIN_RENEWAL_SECONDS", 600 if is_used else 0.05)

    def answer(**result):
        result |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "public"}
        return lambda handler: handler.respond(
            200,
            json.dumps({"jsonrpc": "2.0", "id": handler.sent["id"], "result": result}),
            content_type="application/json",
        )

    def acknowledge_and_end(handler):
        meta = {"io.modelcontextprotocol/subscriptionId": handler.sent["id"]}
        params = {"notifications": {"toolsListChanged": True}, "_meta": meta}
        method = "notifications/subscriptions/acknowledged"
        event = json.dumps({"jsonrpc": "2.0", "method": method, "params": params})
        handler.respond(200, f"data: {event}\n\n", content_type="text/event-stream")

    web.faults["server/discover"] = answer(supportedVersions=["2026-07-28"], capabilities={})
    web.faults["subscriptions/listen"] = acknowledge_and_end
    web.faults["tools/list"] = answer(tools=[])
    await connect(tools, web)
    web.faults["tools/list"] = answer(tools=[{"name": "grown", "inputSchema": {"type": "object"}}])

    async with asyncio.timeout(PATIENCE_SECONDS):
        while not tools.spec("web.grown"):
            if is_used:
                await tools.catalog.toolset("web").connection.open()
            await asyncio.sleep(0.01)

    assert tools.namespace("web").protocol == "HTTP, 2026-07-28"


async def test_a_response_past_the_limit_is_refused(tools, web, monkeypatch):
    monkeypatch.setattr(http, "MAX_MESSAGE_BYTES", 1000)
    await connect(tools, web)
    web.faults["tools/call"] = lambda handler: handler.respond(
        200, " " * 2000 + handler.write_reply(), content_type="application/json"
    )

    assert "of more than" in str(await tools.error("web.ping"))
