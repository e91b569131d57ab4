"""A watched program and its server see each other as they would with nothing between them."""

import asyncio
import gzip
import socket

import pytest

from tests.tap.relay.wire import HANG_UP, LAST_CHUNK, STREAM_HEAD, chunk, reply
from toolchat.tap.options import Upstreams
from toolchat.tap.relay.relay import Relay


async def test_no_byte_of_a_request_or_its_reply_changes(bench, upstream):
    program = await bench.start(kind=Relay)
    sent = b"HTTP/1.1 200 Fine\r\nset-cookie: a=1\r\nSet-Cookie: b=2\r\nX-Name: Zo\xeb\r\n"
    sent += b"Content-Length: 2\r\n\r\n{}"
    upstream.answer(sent)
    headers = ["x-team: shop", "X-Team: caf\xe9", "authorization: Bearer abc", "X-Empty: "]
    path = "/chat/completions?b=%7e+1&a&c=%2f%zz"

    got = await program.ask(path, b'{ "a":1 }', *headers)
    await program.ask("/models", method="GET")

    lines = [f"POST /base/v1{path} HTTP/1.1", f"Host: 127.0.0.1:{upstream.port}", *headers]
    head = "\r\n".join([*lines, "Content-Length: 9", "", ""]).encode("latin-1")
    head = head.replace(b"X-Team", b"x-team")
    assert (upstream.requests[0].head, upstream.requests[0].body) == (head, b'{ "a":1 }')
    assert got.head + got.body == sent.replace(b"Set-Cookie", b"set-cookie")
    assert upstream.requests[1].head.count(b"\r\n") == 3, "Nothing is added, not even a cookie."


async def test_headers_about_one_connection_stay_on_it(bench, upstream):
    program = await bench.start()
    headers = ["Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AA"]
    await program.ask("/responses", b'{"a": 1}', *headers, "Proxy-Authorization: x")
    (request,) = upstream.requests
    assert request.head.split(b"\r\n")[2:] == [b"Content-Length: 8", b"", b""]
    assert request.body == b'{"a": 1}'


async def test_a_program_that_expects_100_gets_it(bench):
    program = await bench.start()
    assert (await program.ask("/responses", b"{}", "Expect: 100-continue")).status == 100
    assert (await program.read()).status == 200


async def test_a_chunked_request_stays_chunked_and_is_recorded(bench, upstream):
    program = await bench.start()
    body = chunk(b'{"a"') + chunk(b": 1}") + LAST_CHUNK
    await program.ask("/responses", body, "Transfer-Encoding: chunked")
    assert upstream.requests[0].header("transfer-encoding") == "chunked"
    assert upstream.requests[0].body == (await bench.next_record()).request.body == b'{"a": 1}'


async def test_each_variable_leads_to_its_own_upstream(bench, upstream):
    await bench.start(upstreams=Upstreams(f"{upstream.url}/o", f"{upstream.url}/a/"))
    await bench.connect("OPENAI_BASE_URL").ask("/responses")
    await bench.connect("ANTHROPIC_BASE_URL").ask("/v1/messages?beta=true")
    targets = [request.target for request in upstream.requests]
    assert targets == ["/base/v1/o/responses", "/base/v1/a/messages?beta=true"]
    assert [(await bench.next_record()).request.api for _ in targets] == ["responses", "messages"]


async def test_the_upstreams_query_and_password_are_sent_and_kept_secret(bench, upstream):
    origin = f"127.0.0.1:{upstream.port}"
    program = await bench.start(f"http://me:p%40ss@{origin}/v1?api-version=1&key=abc")
    await program.ask("/responses?api-version=2", b"{}", "Authorization: Bearer unused")
    request = (await bench.next_record()).request
    assert upstream.requests[0].target == "/v1/responses?key=abc&api-version=2"
    assert upstream.requests[0].header("authorization") == "Basic bWU6cEBzcw=="
    assert request.url == f"http://{origin}/v1/responses?key=[masked key]&api-version=2"
    assert set(request.secrets) == {"unused", "abc", "p@ss", "bWU6cEBzcw=="}


async def test_the_keys_in_headers_and_the_query_are_named(bench):
    program = await bench.start()
    headers = [
        "Authorization: Bearer one",
        "x-api-key: two",
        "api-key: three",
        'Cookie: a=four; b="five"',
        "Helicone-Auth: Basic dTpzaXg=",
        "Idempotency-Key: ordinary",
        "User-Agent: ordinary",
    ]
    await program.ask("/responses?token=seven&v=ordinary", b"{}", *headers)
    secrets = {"one", "two", "three", "four", "five", "dTpzaXg=", "six", "seven"}
    assert set((await bench.next_record()).request.secrets) == secrets


async def test_a_stream_is_passed_on_and_recorded_as_it_comes(bench, upstream):
    seen = asyncio.Event()

    async def watch(flow):
        async for _ in (await flow.receive()).chunks:
            seen.set()

    program = await bench.start(watch=watch)
    upstream.answer(STREAM_HEAD, chunk(b"first"), seen, chunk(b"last"), LAST_CHUNK)
    assert (await program.ask()).body == b"firstlast"


async def test_the_program_has_a_chunk_before_the_next_is_sent(bench, upstream):
    program = await bench.start()
    upstream.answer(STREAM_HEAD, chunk(b"first"), asyncio.Event())
    await program.send()
    await program.read_head()
    assert await program.read_chunk() == b"first"


async def test_compression_is_undone_for_the_record_only(bench, upstream):
    program = await bench.start()
    asked, answered = gzip.compress(b"asked"), gzip.compress(b"answered")
    upstream.answer(reply(answered, "Content-Encoding: gzip"))
    got = await program.ask("/responses", asked, "Content-Encoding: gzip")
    record = await bench.next_record()
    assert (upstream.requests[0].body, got.body) == (asked, answered)
    assert (record.request.body, record.body) == (b"asked", b"answered")


async def test_flows_start_in_the_order_of_their_requests(bench):
    order = []

    async def watch(flow):
        order.append(flow.request.body[:1])

    program = await bench.start(watch=watch)
    await program.ask("/responses", gzip.compress(b"1" * 20_000_000), "Content-Encoding: gzip")
    await program.ask("/responses", b"2")
    await bench.close()
    assert order == [b"1", b"2"]


@pytest.mark.parametrize("status", ["429 Too Many Requests", "307 Temporary Redirect"])
async def test_an_error_or_a_redirect_passes_through(bench, upstream, status):
    program = await bench.start()
    sent = reply(b"no", "Retry-After: 3", f"Location: {upstream.url}/other", status=status)
    upstream.answer(sent)
    got = await program.ask()
    assert got.head + got.body == sent
    assert len(upstream.requests) == 1
    assert (await bench.next_record()).status == int(status[:3])


async def test_other_paths_pass_unrecorded_but_are_counted(bench, upstream):
    program = await bench.start()
    await program.ask("/threads/t1/messages", b"hello")
    await program.ask("/responses/r1", method="GET")
    await program.ask("/chat/completions", method="GET")
    await bench.close()
    assert [request.body for request in upstream.requests] == [b"hello", b"", b""]
    assert (bench.records.qsize(), bench.relay.request_count) == (0, 3)


async def test_a_reply_that_breaks_off_does_so_after_all_its_bytes(bench, upstream):
    program = await bench.start()
    data = bytes(8_000_000)
    upstream.answer(STREAM_HEAD, chunk(data), HANG_UP)
    got = await program.ask()
    assert (len(got.body), got.is_whole) == (len(data), False)
    assert "broke off" in (await bench.next_record()).failure


async def test_a_server_that_hangs_up_is_not_asked_again(bench, upstream):
    program = await bench.start()
    await program.ask("/models", method="GET")
    upstream.answer(HANG_UP)
    with pytest.raises(asyncio.IncompleteReadError):
        await program.ask("/models", method="GET")
    assert len(upstream.requests) == 2


async def test_a_program_that_leaves_closes_the_servers_connection(bench, upstream):
    program = await bench.start()
    upstream.answer(STREAM_HEAD, chunk(b"first"))
    await program.send()
    await program.read_head()
    await program.read_chunk()
    program.close()
    await asyncio.wait_for(upstream.was_left.wait(), 20)
    record = await bench.next_record()
    assert record.body == b"first"
    assert record.failure.startswith("The program closed")


async def test_an_unreachable_server_is_a_502_that_says_so(bench, upstream):
    program = await bench.start()
    await upstream.close()
    got = await program.ask()
    cause = f"cannot be reached at 127.0.0.1:{upstream.port} (Connection refused)"
    assert got.status == 502
    assert cause in got.error
    assert cause in (await bench.next_record()).failure


async def test_there_is_no_cap_on_streams_at_once(bench, upstream):
    await bench.start()
    go_on = asyncio.Event()
    programs = [bench.connect() for _ in range(110)]
    for program in programs:
        upstream.answer(STREAM_HEAD, go_on, chunk(b"end"), LAST_CHUNK)
        await program.send()
    heads = [await program.read_head() for program in programs]
    go_on.set()
    for program, head in zip(programs, heads, strict=True):
        assert (await program.read(head)).body == (await bench.next_record()).body == b"end"


async def test_closing_ends_a_flow_that_is_under_way(bench, upstream):
    program = await bench.start()
    upstream.answer(STREAM_HEAD, chunk(b"first"))
    await program.send()
    head = await program.read_head()
    await bench.relay.close()
    assert bench.records.get_nowait().failure.startswith("The tap was closed")
    assert not (await program.read(head)).is_whole


async def test_a_flow_is_over_before_the_programs_next_one_begins(bench, upstream):
    flows = asyncio.Queue()
    checked = asyncio.Event()

    async def watch(flow):
        flows.put_nowait(flow)
        await checked.wait()

    program = await bench.start(watch=watch)
    await program.ask()
    upstream.answer(asyncio.Event())
    await program.send()
    states = [flow.is_over for flow in (await flows.get(), await flows.get())]
    checked.set()
    assert states == [True, False]


async def test_an_answer_that_comes_before_the_whole_request_is_not_lost(bench):
    def refuse_early():
        for _ in range(5):
            connection, _ = listener.accept()
            with connection:
                connection.recv(1000)
                connection.sendall(reply(b"too large", status="413 Large"))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(20)
        await bench.start(f"http://127.0.0.1:{listener.getsockname()[1]}", kind=Relay)
        refusing = asyncio.create_task(asyncio.to_thread(refuse_early))
        for _ in range(5):
            assert (await bench.connect().ask("/files", bytes(10_000_000))).body == b"too large"
        await refusing


async def test_a_request_that_breaks_off_is_not_completed_for_the_server(bench, upstream):
    program = await bench.start()
    await program.send("/responses", chunk(b"half"), "Transfer-Encoding: chunked")
    while not upstream._tasks:
        await asyncio.sleep(0.01)
    program.close()
    await asyncio.wait_for(upstream.was_left.wait(), 20)
    await bench.close()
    assert not any(request.is_whole for request in upstream.requests)
    assert bench.records.empty()
