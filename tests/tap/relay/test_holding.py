"""Nothing of a held reply reaches the program until it is released."""

import asyncio
import gzip
import json
from unittest.mock import Mock

import pytest

from tests.tap.relay.conftest import read_flow
from tests.tap.relay.wire import HANG_UP, LAST_CHUNK, STREAM_HEAD, chunk, reply
from toolchat.tap.flow import FlowError
from toolchat.tap.relay import messages as m
from toolchat.tap.relay.flows import GatedFlow

ZIPPED = reply(gzip.compress(b"the call"), "Content-Encoding: gzip", "X-Request-Id: r1")


async def test_a_quick_release_changes_no_byte(bench, upstream):
    program = await bench.start(hold=bench.release)
    upstream.answer(ZIPPED)
    got = await program.ask()
    assert got.head + got.body == ZIPPED
    assert (await bench.next_record()).body == b"the call"


async def test_an_error_is_released_with_its_status(bench, upstream):
    program = await bench.start(hold=bench.release)
    upstream.answer(sent := reply(b"slow down", "Retry-After: 3", status="429 Slow"))
    got = await program.ask()
    assert got.head + got.body == sent


async def test_an_edited_reply_goes_plain_with_the_servers_other_headers(bench, upstream):
    async def hold(flow):
        await read_flow(flow)
        await flow.release(b"another call")

    program = await bench.start(hold=hold)
    upstream.answer(ZIPPED)
    got = await program.ask()
    assert got.body == b"another call"
    assert (got.header("content-encoding"), got.header("x-request-id")) == (None, "r1")


async def test_a_resend_has_the_programs_headers_and_replaces_the_reply(bench, upstream):
    async def hold(flow):
        await flow.receive()
        await flow.resend(b"denied")
        await bench.release(flow)

    program = await bench.start(hold=hold)
    upstream.answer(STREAM_HEAD, chunk(b"the call"))
    upstream.answer(reply(b"sorry"))
    headers = ["Content-Encoding: gzip", "Idempotency-Key: 1", "Authorization: Bearer abc"]
    got = await program.ask("/responses", gzip.compress(b"{}"), *headers)
    again = upstream.requests[1]
    assert got.body == (await bench.next_record()).body == b"sorry"
    assert again.body == b"denied"
    assert again.head.split(b"\r\n")[2:-2] == [b"Authorization: Bearer abc", b"Content-Length: 6"]


async def test_the_rest_of_a_dropped_reply_is_not_taken_for_the_next():
    flow = GatedFlow(0, m.Limits(), Mock())
    flow.request = None
    await flow.resend(b"first")
    await flow.resend(b"second")
    for attempt, body in [(1, b"judged"), (2, b"passed on")]:
        flow.put(m.Head(0, attempt, 200, ""))
        flow.put(m.Chunk(0, attempt, 0, body))
        flow.put(m.End(0, attempt))
    assert (await read_flow(flow)).body == b"passed on"


async def test_a_request_that_is_refused_at_once_is_never_sent(bench, upstream):
    program = await bench.start(hold=lambda flow: flow.refuse("Not in the background."))
    got = await program.ask()
    assert (got.status, got.error) == (400, "toolchat tap: Not in the background.")
    assert upstream.requests == []


@pytest.mark.internal_error
@pytest.mark.parametrize("error", [None, RuntimeError("a bug")])
async def test_a_gate_that_ends_undecided_withholds_the_reply(bench, upstream, error):
    async def hold(flow):
        await read_flow(flow)
        if error:
            raise error

    program = await bench.start(hold=hold)
    upstream.answer(reply(b"the call"))
    got = await program.ask()
    assert got.status == 502
    assert b"the call" not in got.body


async def test_a_reply_that_was_not_read_to_its_end_cannot_be_released(bench, upstream):
    async def hold(flow):
        await anext((await flow.receive()).chunks)
        await flow.release()

    program = await bench.start(hold=hold)
    upstream.answer(STREAM_HEAD, chunk(b"the call"))
    assert (await program.ask()).status == 502
    assert "not read to its end" in await bench.read_notices()


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([STREAM_HEAD, chunk(b"the call"), HANG_UP], "broke off"),
        ([reply(b"the call" * 200)], "larger than"),
        ([reply(b"", "Location: /new?sig=1", status="307 Moved")], "redirects to /new, which"),
        ([reply(b"the call", "Content-Encoding: compress")], "withheld"),
        ([reply(gzip.compress(b"the call" * 200), "Content-Encoding: gzip")], "withheld"),
    ],
)
async def test_a_reply_that_cannot_be_followed_is_withheld(bench, upstream, steps, cause):
    program = await bench.start(hold=bench.release, body_bytes=1000)
    upstream.answer(*steps)
    got = await program.ask()
    assert got.status == 502
    assert cause in got.error
    assert (await bench.next_record()).failure


@pytest.mark.parametrize(
    ("body", "encoding", "status"),
    [
        (bytes(1001), "identity", 413),
        (gzip.compress(bytes(1001)), "gzip", 413),
        (b"{}", "compress", 415),
        (b"{}", "gzip", 415),
    ],
    ids=["large", "bomb", "unknown", "corrupt"],
)
async def test_a_request_that_cannot_be_read_is_refused(bench, upstream, body, encoding, status):
    program = await bench.start(hold=bench.release, body_bytes=1000)
    got = await program.ask("/responses", body, f"Content-Encoding: {encoding}")
    assert (got.status, upstream.requests) == (status, [])
    assert "was refused" in await bench.read_notices()


async def test_releasing_an_unreadable_reply_names_the_cause(bench, upstream):
    async def hold(flow):
        await read_flow(flow)
        await flow.release()

    program = await bench.start(hold=hold)
    upstream.answer(reply(b"the call", "Content-Encoding: compress"))
    await program.ask()
    assert "cannot be decompressed from compress" in await bench.read_notices()


async def test_the_user_hears_of_a_server_that_gives_no_reply(bench, upstream):
    program = await bench.start(hold=bench.release)
    upstream.answer(reply(b"", "Location: /new", status="307 Moved"))
    await program.ask()
    assert "redirects to /new" in await bench.read_notices()


async def test_the_gate_is_cancelled_when_the_program_gives_up(bench):
    asking, cancelled = asyncio.Event(), asyncio.Event()

    async def hold(flow):
        await read_flow(flow)
        asking.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    program = await bench.start(hold=hold)
    await program.send()
    await asking.wait()
    program.close()
    await asyncio.wait_for(cancelled.wait(), 20)


async def test_a_release_that_the_program_does_not_take_raises(bench):
    outcome = asyncio.get_running_loop().create_future()

    async def hold(flow):
        await read_flow(flow)
        program.writer.transport.abort()
        try:
            await flow.release(bytes(10_000_000))
        except FlowError as error:
            outcome.set_result(str(error))

    program = await bench.start(hold=hold)
    await program.send()
    assert "had left" in await asyncio.wait_for(outcome, 20)


async def begin_hold(bench, then, path, *headers):
    """Return the program, and an event that lets the gate go on to `then`."""
    decided = asyncio.Event()

    async def hold(flow):
        await read_flow(flow)
        await decided.wait()
        await then(flow)

    program = await bench.start(hold=hold, quiet_seconds=0.03)
    await program.send(path, b"{}", *headers)
    return program, decided


async def start_slow_hold(bench, then, path="/chat/completions"):
    """Return the first two signs of life, and the rest of the reply."""
    program, decided = await begin_hold(bench, then, path)
    head = await program.read_head()
    filler = await program.read_chunk() + await program.read_chunk()
    decided.set()
    return filler, await program.read(head)


def resend_and_release(bench):
    async def then(flow):
        await flow.resend(b"{}")
        await bench.release(flow)

    return then


async def test_a_held_stream_is_kept_alive_with_comments(bench, upstream):
    upstream.answer(STREAM_HEAD, chunk(b"data: the call\n\n"), LAST_CHUNK)
    filler, got = await start_slow_hold(bench, lambda flow: flow.release())
    assert filler == b": held by toolchat\n\n" * 2
    assert got.body.replace(b": held by toolchat\n\n", b"") == b"data: the call\n\n"


async def test_held_json_is_kept_alive_with_empty_lines_and_then_sent_plain(bench, upstream):
    upstream.answer(ZIPPED)
    filler, got = await start_slow_hold(bench, lambda flow: flow.release())
    assert (filler, got.body.lstrip(), got.is_whole) == (b"\n\n", b"the call", True)
    assert (got.header("content-encoding"), got.header("x-request-id")) == (None, "r1")


async def test_a_late_refusal_of_a_stream_is_an_error_event(bench, upstream):
    upstream.answer(STREAM_HEAD, chunk(b"data: the call\n\n"), LAST_CHUNK)
    _, got = await start_slow_hold(bench, lambda flow: flow.refuse("No."), "/responses")
    lines = got.body.decode().splitlines()
    error, failed = (json.loads(line[6:]) for line in lines if line.startswith("data: "))
    assert "event: error" in lines
    assert (
        error["error"]["message"] == failed["response"]["error"]["message"] == "toolchat tap: No."
    )


async def test_a_late_refusal_of_json_cannot_be_taken_for_a_reply(bench, upstream):
    _, got = await start_slow_hold(bench, lambda flow: flow.refuse("No."))
    assert (got.body.lstrip(), got.is_whole) == (b"toolchat tap: No.", True)


async def hold_an_sdk(bench, then):
    """Return the first head that an SDK is sent, and the reply that follows all interim ones."""
    program, decided = await begin_hold(bench, then, "/responses", "X-Stainless-Lang: python")
    first = head = await program.read_head()
    decided.set()
    while head.status == 102:
        head = await program.read_head()
    return first, await program.read(head)


async def test_an_sdk_that_waits_for_json_gets_a_late_refusal_with_its_status(bench):
    first, got = await hold_an_sdk(bench, lambda flow: flow.refuse("No."))
    assert first.head == b"HTTP/1.1 102 Processing\r\n\r\n"
    assert (got.status, got.error) == (400, "toolchat tap: No.")


async def test_an_sdk_that_waits_for_json_gets_a_late_release_unchanged(bench, upstream):
    upstream.answer(ZIPPED)
    _, got = await hold_an_sdk(bench, lambda flow: flow.release())
    assert got.head + got.body == ZIPPED


async def test_a_late_error_of_the_server_is_quoted_in_the_stream(bench, upstream):
    upstream.answer(STREAM_HEAD, LAST_CHUNK)
    upstream.answer(reply(b"slow down", status="429 Slow"))
    _, got = await start_slow_hold(bench, resend_and_release(bench))
    assert b"event: error" in got.body
    assert b"The server answered 429: slow down" in got.body


async def test_a_late_error_that_is_worth_a_retry_breaks_the_json_off(bench, upstream):
    upstream.answer(reply())
    upstream.answer(reply(b"slow down", status="429 Slow"))
    _, got = await start_slow_hold(bench, resend_and_release(bench))
    assert (got.body.strip(), got.is_whole) == (b"", False)
