"""What a result may hold."""

import pytest

from tests.gate.harness import READ
from tests.support.environment import KEY
from tests.support.server import answer, asking
from tests.support.world import approve
from toolchat.core import events as ev
from toolchat.core.errors import CallError
from toolchat.core.toolset import ToolResult


def returning(text, debug=""):
    async def run(on_progress):
        return ToolResult(text, debug=debug)

    return run


async def test_a_result_and_what_the_tool_printed_are_masked(world, open_gate):
    harness = open_gate()
    harness.stub.actions["stub.read"] = returning(KEY, debug=KEY)

    assert await harness.reply(READ) == ["[masked key]"]
    assert world.events_of(ev.CallEnded)[0].debug == "[masked key]"


async def test_a_cut_never_leaves_half_a_key(open_gate):
    harness = open_gate()
    harness.stub.actions["stub.read"] = returning(KEY * 1000)

    [result] = await harness.reply(READ)

    assert KEY[:3] not in result
    assert KEY[-3:] not in result


async def test_a_long_result_is_cut_for_the_model_and_kept_whole(world, open_gate):
    [result] = await open_gate().reply(("stub.read", {"text": "x" * 9000}))

    assert len(result) <= 4000
    assert world.events_of(ev.CallEnded)[0].whole == "x" * 9000


async def test_a_failure_with_no_room_left_is_not_told_as_a_success(world, open_gate):
    async def fail(on_progress):
        raise CallError("x" * 900)

    world.configure("[limits]\nturn_chars = 10")
    harness = open_gate()
    harness.stub.actions["stub.read"] = fail

    [result] = await harness.reply(READ)

    assert result.startswith("[error] xxx")


@pytest.fixture
async def turn_with_a_key(world):
    world.write("notes", f"it is {KEY}")
    calls = [
        ("fs.read", {"path": "notes"}),
        ("shell.unconfined", {"command": "env | rev"}),
        ("fs.delete", {"path": "notes"}),
    ]
    world.server.play(asking(*calls), answer("ok"))
    conversation = await world.conversation(approve, shipped=True)
    await conversation.send(f"my key: {KEY}")
    assert [event.state for event in world.events_of(ev.CallEnded)] == ["done"] * 3


@pytest.mark.usefixtures("turn_with_a_key")
async def test_a_key_reaches_no_child_request_body_or_file(world):
    files = [path for path in world.folders.home.rglob("*") if path.is_file()]

    assert world.server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert KEY not in world.server.bodies[-1]
    assert KEY[::-1] not in world.events_of(ev.CallEnded)[1].result
    assert [path for path in files if KEY.encode() in path.read_bytes()] == []
