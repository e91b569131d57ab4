"""While it only watches, the relay passes on a WebSocket that is not for a model's replies."""

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.tap.relay.test_routes import WEBSOCKET
from tests.tap.relay.wire import reply


@pytest.fixture
async def echo():
    """The server repeats two messages, says who asked, and closes."""

    async def handle(request):
        socket = web.WebSocketResponse(protocols=["second"])
        await socket.prepare(request)
        await socket.send_str(await socket.receive_str())
        await socket.send_bytes(await socket.receive_bytes())
        reason = f"{request.path_qs} {request.headers['Authorization']}"
        await socket.close(code=4001, message=reason.encode())
        return socket

    async with RawTestServer(handle) as server:
        yield server


async def test_messages_and_the_close_pass_both_ways(bench, echo):
    await bench.start(str(echo.make_url("/v1")))
    url = bench.relay.variables["OPENAI_BASE_URL"] + "/realtime?model=m"
    async with (
        aiohttp.ClientSession(headers={"Authorization": "abc"}) as session,
        session.ws_connect(url, protocols=["first", "second"]) as socket,
    ):
        await socket.send_str("text")
        await socket.send_bytes(b"\xff")
        messages = [await socket.receive(20) for _ in range(3)]
    assert socket.protocol == "second"
    assert [message.data for message in messages] == ["text", b"\xff", 4001]
    assert messages[2].extra == "/v1/realtime?model=m abc"


async def test_a_declined_upgrade_passes_through_and_is_not_followed(bench, upstream):
    program = await bench.start()
    upstream.answer(sent := reply(b"moved", f"Location: {upstream.url}/x", status="307 Moved"))
    got = await program.ask("/realtime", b"", *WEBSOCKET, method="GET")
    assert got.head + got.body == sent
    assert len(upstream.requests) == 1
