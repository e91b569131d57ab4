"""A turn that is cancelled, wherever it waits, leaves a session that can go on."""

import asyncio
import threading

from tests.engine.support import (
    NO_TOOLS,
    SEND,
    FakeTransport,
    cancel,
    conversation_on,
    say,
    stored_events,
    to_chunks,
    user_messages,
)
from tests.support.server import answer, asking
from tests.support.waiting import until
from tests.support.world import approve
from toolchat.core import events as ev
from toolchat.providers.credentials import Keyring

STOPPED = ev.TurnEnded("cancelled", "Stopped.")


async def test_cancel_answers_every_call_and_stops_the_tool(world):
    conversation = await world.conversation(approve)
    world.server.play(asking(("lab.wait", {"name": "started"}), SEND))
    turn = asyncio.create_task(conversation.send("go"))
    await until(lambda: world.runs)

    await cancel(turn)
    await say(world, conversation, "and now?")

    running, queued = world.server.results
    assert "while it was running" in running
    assert "not run" in queued
    roles = [message["role"] for message in world.server.last["messages"][-3:]]
    assert roles == ["tool", "assistant", "user"]
    assert world.runs == ["started"]


async def test_cancel_in_a_stream_keeps_its_text_and_runs_nothing(world):
    release = threading.Event()
    conversation = await world.conversation(approve)
    world.server.play([*answer("So far")[:-1], *asking(SEND, size=99)[:-1], release.wait])
    turn = asyncio.create_task(conversation.send("go"))
    await until(lambda: world.events_of(ev.ArgumentsDelta))

    await cancel(turn)
    release.set()
    await say(world, conversation, "next")

    assert world.server.last["messages"][2] == {"role": "assistant", "content": "So far"}
    assert world.runs == []


async def test_cancel_during_an_approval_runs_nothing(world):
    async def never_answer(request):
        await asyncio.Event().wait()

    conversation = await world.conversation(never_answer)
    world.server.play(asking(SEND))
    turn = asyncio.create_task(conversation.send("go"))
    await until(lambda: world.approval_requests)

    await cancel(turn)

    assert turn.cancelled()
    assert world.events_of(ev.TurnEnded) == [STOPPED]
    assert world.runs == []


async def test_cancel_while_the_key_is_looked_up_keeps_the_message(world):
    asked = threading.Event()
    release = threading.Event()

    class SlowBackend:
        def get_password(self, service, account):
            asked.set()
            release.wait()

    del world.variables["TOOLCHAT_API_KEY"]
    world.keyring = Keyring(SlowBackend())
    conversation = await world.conversation(**NO_TOOLS)
    turn = asyncio.create_task(conversation.send("go"))
    await until(asked.is_set)

    await cancel(turn)
    release.set()

    assert await stored_events(world, conversation) == [ev.TurnStarted("go"), STOPPED]


async def test_cancel_while_the_server_starts_leaves_it_starting(world):
    transport = FakeTransport(to_chunks(answer("ok")))
    is_ready = asyncio.Event()

    async def open_slowly(*arguments):
        await transport.open(*arguments)
        await is_ready.wait()
        return transport

    conversation = await conversation_on(world, open_slowly)
    turn = asyncio.create_task(conversation.send("go"))
    await until(lambda: transport.keys)

    await cancel(turn)
    is_ready.set()
    ended = await conversation.retry()

    assert ended.outcome == "done"
    assert len(transport.keys) == 1


async def test_a_cancel_at_any_event_ends_the_turn_once_and_answers_its_call(world):
    conversation = await world.conversation(approve)
    await world.turn(conversation, ("lab.count", {}))
    event_count = len(world.events)
    world.server.fallback = reply_by_last_message

    for position in range(1, event_count):
        events = await cancel_at_event(conversation, position)

        kinds = [event.kind for event in events]
        assert kinds.count("turn_ended") == 1
        assert kinds[-1] == "turn_ended"
        assert kinds.count("request_sent") == kinds.count("reply_ended")
        assert kinds.count("call_started") == kinds.count("call_ended")
    assert (await conversation.send("last")).outcome == "done"
    assert user_messages(world.server)[-1].endswith("last")


def reply_by_last_message(request):
    if request["messages"][-1]["role"] == "tool":
        return answer("ok")
    return asking(("lab.count", {}))


async def cancel_at_event(conversation, position):
    events = []

    def count(event):
        events.append(event)
        if len(events) == position:
            turn.cancel()

    unsubscribe = conversation.subscribe(count)
    turn = asyncio.create_task(conversation.send("go"))
    await asyncio.wait([turn])
    unsubscribe()
    return events
