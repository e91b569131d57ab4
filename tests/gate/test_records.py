"""What the session's events say of each way that a call can go."""

import pytest

from tests.gate.harness import READ, SEND, WRITE
from tests.support.world import approve, deny
from toolchat.core import events as ev
from toolchat.core.approval import Deny
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.errors import CallError
from toolchat.gate.errors import TurnStoppedError

INVALID = ("stub.read", {"bad": 1})
MASKED = ("stub.send", {"text": "[masked key]"})


def states(world):
    endings = sorted(world.events_of(ev.CallEnded), key=lambda ended: ended.call)
    return [ended.state for ended in endings]


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([READ, READ], ["done", "skipped"]),
        ([READ, INVALID], ["not_run", "invalid"]),
        ([SEND], ["denied"]),
    ],
)
async def test_each_call_ends_in_its_own_state(world, open_gate, calls, expected):
    await open_gate(deny).reply(*calls)

    assert states(world) == expected


async def test_a_call_that_the_controls_forbid_is_not_run(world, open_gate):
    await open_gate().reply(READ, controls=ToolControls(choice=ToolChoice("none")))

    assert states(world) == ["not_run"]


async def test_a_call_after_exactly_the_limit_is_not_run(world, open_gate):
    world.configure("[limits]\ncalls = 1")
    harness = open_gate(approve)

    await harness.reply(READ)
    await harness.reply(SEND)

    assert states(world) == ["done", "not_run"]


async def test_a_failure_keeps_its_traceback(world, open_gate):
    async def fail(on_progress):
        raise CallError("no", debug="a traceback")

    harness = open_gate()
    harness.stub.actions["stub.read"] = fail

    await harness.reply(READ)

    [ended] = world.events_of(ev.CallEnded)
    assert (ended.state, ended.debug) == ("failed", "a traceback")


async def test_a_call_is_recorded_with_its_tool_effect_and_arguments(world, open_gate):
    await open_gate(approve).reply(WRITE)

    assert world.events_of(ev.CallReady) == [ev.CallReady(1, "stub.write", "write", WRITE[1])]
    assert world.events_of(ev.CallRunning)[0].effect == "write"


@pytest.mark.parametrize(("approver", "by"), [(deny, "the user"), (None, "nobody to ask")])
async def test_a_denial_is_recorded_with_who_gave_it(world, open_gate, approver, by):
    await open_gate(approver).reply(SEND)

    assert world.events_of(ev.CallDecided) == [ev.CallDecided(1, False, by)]


async def test_denying_all_stops_even_the_calls_that_would_not_ask(world, open_gate):
    async def stop(request):
        return Deny(stop_turn=True)

    with pytest.raises(TurnStoppedError):
        await open_gate(stop).reply(SEND, READ)

    assert states(world) == ["denied", "denied"]


@pytest.mark.parametrize(
    ("shown", "state"),
    [
        (ev.NoteAdded("key = 1"), "done"),
        (ev.NoteAdded("key = [masked key]"), "denied"),
        (ev.CallEnded(0, "done", "key = [masked key]"), "denied"),
    ],
)
async def test_the_mask_asks_once_the_model_has_seen_it(world, open_gate, shown, state):
    harness = open_gate(allow=("stub.*",))
    harness.session.emit(shown)

    await harness.reply(MASKED)

    assert states(world)[-1] == state


async def test_an_invalid_read_does_not_free_an_earlier_one(world, open_gate):
    harness = open_gate()

    for call in (READ, INVALID, READ):
        await harness.reply(call)

    assert states(world) == ["done", "invalid", "skipped"]


async def test_a_change_does_not_run_without_its_backup_even_if_saving_resumes(world, open_gate):
    harness = open_gate(allow=("stub.*",))
    flush = harness.session.flush

    async def fail_once():
        harness.session.flush = flush
        return False

    harness.session.flush = fail_once

    await harness.reply(WRITE)

    assert states(world) == ["not_run"]
