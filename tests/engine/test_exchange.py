"""One request and its reply, over a transport and a throttle of the test's own."""

import asyncio

import pytest

from tests.engine.support import (
    ECHO,
    NO_TOOLS,
    FakeTransport,
    cancel,
    conversation_on,
    say,
    to_chunks,
)
from tests.support.environment import KEY
from tests.support.server import answer, asking, delta, sse
from tests.support.waiting import until
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError

DONE = b"data: [DONE]\n\n"


async def wait_forever():
    await asyncio.Event().wait()


def failing(error):
    async def fail():
        raise error

    return fail


async def test_a_transport_can_stand_in_for_http(world):
    transport = FakeTransport(to_chunks(answer("Hello")))
    conversation = await conversation_on(world, transport.open)

    await conversation.send("go")

    assert world.events_of(ev.ReplyEnded)[0].text == "Hello"
    assert world.events_of(ev.RequestSent)[0].url == "fake://model/chat/completions"
    assert world.server.bodies == []


async def test_a_reply_may_come_a_byte_at_a_time_and_lack_its_last_newline(world):
    data = sse([delta(content="a"), delta("stop", content="b")]).strip().encode()
    transport = FakeTransport([bytes([byte]) for byte in data])
    conversation = await conversation_on(world, transport.open)

    ended = await conversation.send("go")

    assert ended.outcome == "done"
    assert world.events_of(ev.ReplyEnded)[0].text == "ab"


async def test_a_finished_reply_does_not_wait_for_the_stream_to_close(world):
    transport = FakeTransport([*to_chunks(answer("ok")), DONE, wait_forever])
    conversation = await conversation_on(world, transport.open)

    turn = asyncio.create_task(conversation.send("go"))
    await until(turn.done)

    assert turn.result().outcome == "done"


async def test_a_stream_that_breaks_fails_its_reply_though_the_call_was_whole(world):
    broken = failing(ToolchatError("The line went dead."))
    transport = FakeTransport([*to_chunks(asking(ECHO)[:-1]), broken])
    conversation = await conversation_on(world, transport.open)

    ended = await conversation.send("go")

    assert "The line went dead. Nothing ran" in ended.message


async def test_a_stalled_stream_is_recorded_before_it_ends(world):
    transport = FakeTransport([*to_chunks([delta(content="So far")]), wait_forever])
    conversation = await conversation_on(world, transport.open)

    turn = asyncio.create_task(conversation.send("go"))
    await until(lambda: world.events_of(ev.StreamReceived))

    assert world.events_of(ev.ReplyEnded) == []
    await cancel(turn)


async def test_a_burst_is_recorded_in_parts(world):
    transport = FakeTransport(to_chunks(answer("x" * 2000, size=1)))
    conversation = await conversation_on(world, transport.open)

    await conversation.send("go")

    assert [len(part.chunks) for part in world.events_of(ev.StreamReceived)] == [1500, 501]


async def test_a_throttle_sees_every_chunk(world):
    seen = []

    async def note_chunks(chunks):
        async for chunk in chunks:
            seen.append(chunk)
            yield chunk

    workspace = await world.open(**NO_TOOLS)

    await say(world, workspace.new_conversation(throttle=note_chunks), reply="word " * 50)

    assert b"".join(seen) == sse(answer("word " * 50)).encode()


@pytest.mark.internal_error
async def test_an_internal_error_ends_the_turn_and_names_the_log(world):
    transport = FakeTransport([failing(RuntimeError(f"a bug near {KEY}"))])
    conversation = await conversation_on(world, transport.open)

    ended = await conversation.send("go")

    assert ended == ev.TurnEnded(
        "failed",
        "There was an internal error (RuntimeError: a bug near [masked key]). "
        "Its traceback is in ~/data/toolchat/toolchat.log.",
    )
    assert "Traceback" in world.read_log()
    assert KEY not in world.read_log()


@pytest.mark.internal_error
async def test_an_internal_error_in_a_stream_leaves_no_call_unanswered(world):
    broken_reply = [*to_chunks(asking(ECHO)), failing(RuntimeError("a bug"))]
    transport = FakeTransport(broken_reply, to_chunks(answer("ok")))
    conversation = await conversation_on(world, transport.open)

    await conversation.send("go")
    retried = await conversation.retry()

    assert [ended.state for ended in world.events_of(ev.CallEnded)] == ["cancelled"]
    assert retried.outcome == "done"
