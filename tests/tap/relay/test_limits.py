"""What cannot be recorded costs a watched program nothing."""

import asyncio
import gzip
import http.client

import psutil
import pytest

from tests.support.network import Site
from tests.support.server import Http
from tests.tap.relay.wire import STREAM_HEAD, chunk, reply
from toolchat.core.errors import ToolchatError
from toolchat.tap.relay.messages import FALLING_BEHIND
from toolchat.tap.relay.relay import Relay


async def wait_for_count(bench, count):
    async with asyncio.timeout(20):
        while bench.relay.request_count < count:
            await asyncio.sleep(0.01)


async def test_a_large_request_passes_unrecorded(bench, upstream):
    program = await bench.start(body_bytes=1000)
    body = bytes(range(256)) * 10_000
    assert (await program.ask("/responses", body)).status == 200
    assert upstream.requests[0].body == body
    assert "is not recorded" in await bench.read_notices()
    assert bench.records.empty()


async def test_a_request_that_is_a_bomb_passes_unrecorded(bench, upstream):
    program = await bench.start(body_bytes=1000)
    await program.ask("/responses", gzip.compress(bytes(100_000)), "Content-Encoding: gzip")
    assert "larger than" in await bench.read_notices()
    assert (len(upstream.requests), bench.records.qsize()) == (1, 0)


async def test_a_large_reply_passes_whole_and_ends_its_record(bench, upstream):
    program = await bench.start(body_bytes=1000)
    upstream.answer(reply(bytes(100_000)))
    assert (await program.ask()).body == bytes(100_000)
    assert "larger than" in (await bench.next_record()).failure


@pytest.mark.internal_error
async def test_a_fault_in_the_record_is_logged_and_spares_the_program(bench):
    async def watch(flow):
        raise RuntimeError("a bug")

    program = await bench.start(watch=watch)
    assert (await program.ask()).status == 200
    assert "internal error (RuntimeError: a bug)" in await bench.read_notices()


async def test_a_slow_record_loses_requests_until_it_has_caught_up(bench):
    go_on = asyncio.Event()
    bodies = []

    async def watch(flow):
        bodies.append(flow.request.body[:1])
        await go_on.wait()

    program = await bench.start(watch=watch, backlog_bytes=1500)
    for count, digit in enumerate(b"1234", 1):
        assert (await program.ask("/responses", bytes([digit]) * 1000)).status == 200
        # Once the next request has been counted, the engine has heard all of this one.
        await program.ask("/models", method="GET")
        await wait_for_count(bench, 2 * count)
    go_on.set()
    await program.ask("/responses", b"5")
    assert await bench.read_notices() == FALLING_BEHIND
    assert bodies == [b"1", b"2", b"5"]


async def test_a_blocked_engine_never_holds_the_program_up(bench):
    site = Site()
    site.fallback = Http(200, "x" * 10_000_000)
    program = await bench.start(site.url, kind=Relay, backlog_bytes=1_000_000)
    # The first request alone fills the backlog, whatever part of it the socket takes.
    body = b'"%s"' % (b"x" * 3_000_000)
    # These calls block the engine's loop, from the first request to the last.
    connection = http.client.HTTPConnection(program.address.netloc, timeout=20)
    for _ in range(3):
        connection.request("POST", f"{program.address.path}/responses", body)
        assert len(connection.getresponse().read()) == 10_000_000
    connection.close()
    site.close()
    assert FALLING_BEHIND in await bench.read_notices()
    assert bench.records.get_nowait().failure == FALLING_BEHIND
    assert bench.records.empty()


async def test_the_end_of_the_relays_process_is_told_and_ends_each_flow(bench, upstream):
    program = await bench.start(kind=Relay)
    upstream.answer(STREAM_HEAD, chunk(b"first"))
    await program.send()
    await program.read_head()
    await bench.connect().ask("/models", method="GET")
    await wait_for_count(bench, 2)
    bench.relay._process.kill()
    assert (await bench.next_record()).failure
    assert "process has ended" in await bench.read_notices()


async def test_the_process_listens_only_on_loopback_and_ends_with_its_engine(bench):
    await bench.start(kind=Relay)
    process = bench.relay._process
    sockets = psutil.Process(process.pid).net_connections()
    assert [each.laddr.ip for each in sockets] == ["127.0.0.1"]
    await bench.relay._channel.close()
    assert await asyncio.wait_for(process.wait(), 20) == 0


async def test_an_upstream_that_is_no_address_stops_the_start(bench):
    with pytest.raises(ToolchatError, match="must start with http"):
        await bench.start("localhost/v1")
