"""What an MCP call's server says beside its result is kept for the user, and from the model."""

import asyncio

import pytest

from tests.engine.support import cancel
from tests.gate.harness import READ, SEND
from tests.support.environment import KEY
from tests.support.waiting import until
from toolchat.core import events as ev
from toolchat.core.errors import CallError
from toolchat.core.status import CallTraffic
from toolchat.core.toolset import ToolResult
from toolchat.core.traffic import TrafficLine

PRINTED = TrafficLine(1, "stderr", "opening the ledger")
LONG_REPLY = TrafficLine(2, "received", '{"jsonrpc":"2.0","id":3,"result":"' + "x" * 9000 + '"}')


@pytest.fixture
async def gate(open_gate):
    return open_gate(allow=("stub.*",))


def talk(gate, name, lines, then):
    async def act(on_progress):
        gate.stub.contexts[-1].show_traffic(lines)
        return await then()

    gate.stub.actions[name] = act


def returning(result):
    return lambda: asyncio.sleep(0, result)


async def test_traffic_is_shown_live_and_kept_but_not_sent(world, gate):
    talk(gate, "stub.read", [PRINTED], returning(ToolResult("ok")))

    assert await gate.reply(READ) == ["ok"]

    assert world.events_of(CallTraffic) == [CallTraffic(1, [PRINTED])]
    assert world.events_of(ev.CallEnded)[0].traffic == [PRINTED]


@pytest.mark.parametrize("call", [READ, SEND])
async def test_a_cancelled_call_keeps_its_traffic(world, gate, call):
    talk(gate, call[0], [PRINTED], asyncio.Event().wait)
    reply = asyncio.create_task(gate.reply(call))
    await until(lambda: world.events_of(CallTraffic))

    await cancel(reply)

    (ended,) = world.events_of(ev.CallEnded)
    assert ended.state == "cancelled"
    assert ended.traffic == [PRINTED]


async def test_a_failed_call_keeps_its_traffic_faults_and_pictures(world, gate):
    picture = ev.Media("image/png", "ZG90")

    async def fail():
        raise CallError("timed out", faults=["It has no id."], media=[picture])

    talk(gate, "stub.read", [PRINTED], fail)

    assert await gate.reply(READ) == ["[error] timed out"]

    (ended,) = world.events_of(ev.CallEnded)
    assert ended.traffic == [PRINTED]
    assert ended.remarks == ["fault: It has no id."]
    assert ended.media == [picture]


async def test_last_words_that_the_traffic_has_are_not_repeated(world, gate):
    async def die():
        raise CallError("it exited", debug=f"starting\n{PRINTED.text}")

    talk(gate, "stub.read", [PRINTED], die)

    await gate.reply(READ)

    assert world.events_of(ev.CallEnded)[0].debug == "starting"


async def test_a_fault_is_masked(world, gate):
    gate.gate.masker.add(KEY)
    talk(gate, "stub.read", [], returning(ToolResult("ok", faults=[f"{KEY} is no number."])))

    await gate.reply(READ)

    assert world.events_of(ev.CallEnded)[0].faults == ["[masked key] is no number."]


async def test_a_line_after_the_end_is_dropped(world, gate):
    await gate.reply(READ)

    gate.stub.contexts[0].show_traffic([PRINTED])

    assert not world.events_of(CallTraffic)


async def test_the_frame_of_a_result_that_is_stored_twice_is_shortened(world, gate):
    talk(gate, "stub.read", [LONG_REPLY], returning(ToolResult("x" * 100_000)))

    await gate.reply(READ)

    (frame,) = world.events_of(ev.CallEnded)[0].traffic
    assert frame.text == LONG_REPLY.text[:2000] + "… [the rest is in the result]"


async def test_the_frame_of_a_result_that_fits_is_whole(world, gate):
    talk(gate, "stub.read", [LONG_REPLY], returning(ToolResult("x")))

    await gate.reply(READ)

    assert world.events_of(ev.CallEnded)[0].traffic == [LONG_REPLY]


@pytest.mark.parametrize(("did_not_run", "state"), [(True, "failed"), (False, "skipped")])
async def test_only_a_change_that_never_reached_its_tool_is_tried_again(
    world, gate, did_not_run, state
):
    async def fail():
        raise CallError("no connection", did_not_run=did_not_run)

    talk(gate, "stub.send", [], fail)

    await gate.reply(SEND)
    await gate.reply(SEND)

    assert [ended.state for ended in world.events_of(ev.CallEnded)] == ["failed", state]
