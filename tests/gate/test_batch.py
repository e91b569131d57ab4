"""The order of a reply's calls, and the one result that each gets."""

import asyncio

import pytest

from tests.gate.harness import READ, SEND, WRITE
from tests.support.waiting import until
from tests.support.world import approve, deny
from toolchat.core import events as ev
from toolchat.core.approval import Deny
from toolchat.core.errors import ToolchatError
from toolchat.gate.errors import TurnStoppedError


async def hang(on_progress):
    await asyncio.Event().wait()


async def test_an_invalid_call_stops_its_batch(open_gate):
    results = await open_gate().reply(READ, ("stub.send", {"bad": 1}))

    assert results == [
        "[error] not run: the call to stub.send beside it was invalid. Send both again",
        "[error] bad: no such parameter",
    ]


async def test_a_denied_call_does_not_stop_its_batch(open_gate):
    assert await open_gate(deny).reply(SEND, READ) == ["[error] denied by the user", "ok"]


async def test_stopping_the_turn_denies_the_calls_that_follow(world, open_gate):
    async def stop(request):
        return Deny(stop_turn=True)

    with pytest.raises(TurnStoppedError):
        await open_gate(stop).reply(SEND, READ)

    assert [event.state for event in world.events_of(ev.CallEnded)] == ["denied", "denied"]


async def test_each_call_gets_one_result(world, open_gate):
    await open_gate(approve).reply(READ, SEND)

    assert [event.call for event in world.events_of(ev.CallEnded)] == [1, 2]


async def test_reads_run_side_by_side(open_gate):
    harness = open_gate()
    harness.stub.actions["stub.read"] = lambda _: until(lambda: "stub.poll" in harness.stub.runs)

    assert await harness.reply(READ, ("stub.poll", {})) == ["ok", "ok"]


async def test_a_change_is_not_even_asked_about_until_the_reads_have_ended(world, open_gate):
    ended_when_asked = []

    async def note_and_deny(request):
        ended_when_asked.extend(event.call for event in world.events_of(ev.CallEnded))
        return Deny()

    harness = open_gate(note_and_deny)
    harness.stub.actions["stub.read"] = lambda _: asyncio.sleep(0.2)

    await harness.reply(READ, SEND)

    assert ended_when_asked == [1]


async def test_a_change_waits_for_one_in_another_conversation(world, open_gate):
    harness = open_gate(approve)

    async with harness.gate.changing:
        task = asyncio.create_task(harness.reply(WRITE))
        await until(lambda: world.approval_requests)
        await asyncio.wait([task], timeout=0.2)
        assert harness.stub.runs == []

    assert await task == ["ok"]


@pytest.mark.parametrize("call", [READ, SEND])
async def test_a_cancel_tells_a_call_that_began_from_one_that_did_not(world, open_gate, call):
    harness = open_gate(approve)
    harness.stub.actions[call[0]] = hang
    task = asyncio.create_task(harness.reply(call, WRITE))
    await until(lambda: harness.stub.runs)

    task.cancel()
    await asyncio.wait([task])

    assert [event.shown for event in world.events_of(ev.CallEnded)] == [
        "[error] cancelled while it was running; it may have partly taken effect",
        "[error] not run: the user stopped the turn",
    ]


async def test_a_cancel_under_a_dialog_stops_the_reads_in_flight(world, open_gate):
    stopped = []

    async def hang_until_stopped(on_progress):
        try:
            await hang(on_progress)
        finally:
            stopped.append(True)

    harness = open_gate(hang)
    harness.stub.actions["stub.read"] = hang_until_stopped
    task = asyncio.create_task(harness.reply(READ, ("stub.poll", {"path": ".env"})))
    await until(lambda: world.approval_requests)

    task.cancel()
    await asyncio.wait([task])

    assert stopped == [True]


async def test_no_tool_can_be_reloaded_under_a_batch(open_gate):
    harness = open_gate()
    in_use = asyncio.Lock()
    seen = []

    async def look(on_progress):
        seen.append(in_use.locked())

    harness.stub.in_use = lambda: in_use
    harness.stub.actions["stub.read"] = look
    await harness.reply(READ)

    assert seen == [True]


async def test_a_fault_after_the_start_is_not_told_as_not_run(world, open_gate):
    async def fail(on_progress):
        raise ToolchatError("a fault")

    harness = open_gate(approve)
    harness.stub.actions["stub.send"] = fail

    with pytest.raises(ToolchatError):
        await harness.reply(SEND)

    assert "may have partly taken effect" in world.events_of(ev.CallEnded)[0].shown


async def test_a_fault_before_the_start_is_told_as_not_run(open_gate):
    def fail():
        raise OSError("no disk")

    harness = open_gate(approve)
    harness.stub.on_preview = fail

    assert await harness.reply(SEND) == ["[error] not run: no disk"]


async def test_a_call_is_validated_again_after_an_earlier_change(world, open_gate):
    secret = world.write(".env", "hidden words")

    async def make_link(on_progress):
        (world.folder / "notes").symlink_to(secret)

    harness = open_gate(allow=("stub.send",))
    harness.stub.actions["stub.send"] = make_link

    results = await harness.reply(SEND, ("stub.read", {"path": "notes"}))

    assert ".env is a secret file" in results[1]


async def test_a_path_that_an_earlier_change_led_out_of_the_workspace_is_invalid(world):
    world.plugin(
        "links.py",
        '''
        import os

        @tool
        def make() -> None:
            """Make a link to the folder above."""
            os.symlink("..", "up")
        ''',
    )
    conversation = await world.conversation(approve)

    results = await world.turn(conversation, ("links.make", {}), ("lab.stamp", {"paths": ["up/a"]}))

    assert "outside the workspace" in results[1]
    assert len(world.approval_requests) == 1


async def test_a_fault_of_toolchats_own_is_not_blamed_on_the_user(open_gate, world):
    async def fail(request):
        raise RuntimeError("a bug")

    with pytest.raises(RuntimeError):
        await open_gate(fail).reply(SEND)

    [ended] = world.events_of(ev.CallEnded)
    assert ended.shown == "[error] not run: toolchat failed"
