"""Shell commands that take the whole road: the gate, a host, and the sandbox if there is one."""

import asyncio

import psutil
import pytest

from tests.support.waiting import until
from toolchat.core import events as ev
from toolchat.gate.sandbox import bubblewrap


def find_sleepers():
    children = psutil.Process().children(recursive=True)
    return [child for child in children if child.as_dict(["name"])["name"] == "sleep"]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def test_nothing_waits_for_input(shell):
    command = "cat; head -c1 /dev/tty; $GIT_EDITOR || echo $PAGER; sleep 600 & exit 3"

    result = await shell(command, "shell.unconfined")

    assert result.startswith("[error] exit status 3")
    assert result.endswith("cat")


async def test_output_streams(world, shell):
    call = asyncio.create_task(shell("echo first; until [ -e seen ]; do sleep 0.01; done"))
    await until(lambda: world.events_of(ev.CallProgress))
    world.write("seen", "")
    await call

    assert world.events_of(ev.CallProgress)[0].text == "first\n"


async def test_output_is_bounded(shell):
    result = await shell("echo first; head -c 30000000 /dev/zero | tr '\\0' x; echo last")

    assert result.startswith("first")
    assert result.endswith("last")
    assert len(result) < 1_100_000


@pytest.mark.parametrize("tool", ["shell.run", "shell.unconfined"])
@pytest.mark.parametrize("ending", ["cancel", "timeout"])
async def test_the_whole_process_tree_ends(shell, tool, ending):
    timeout = 2 if ending == "timeout" else 60
    call = asyncio.create_task(shell("(setsid sleep 600 &); sleep 600", tool, timeout=timeout))
    await until(lambda: len(find_sleepers()) == 2)
    sleepers = find_sleepers()

    if ending == "cancel":
        call.cancel()
    await asyncio.wait([call])

    await until(lambda: not any(map(is_alive, sleepers)))


@pytest.mark.usefixtures("needs_sandbox")
@pytest.mark.parametrize(
    ("tool", "note", "is_confined"),
    [("shell.run", "In the sandbox", True), ("shell.unconfined", "OUTSIDE", False)],
)
async def test_the_dialog_says_truly_whether_a_command_is_confined(
    world, shell, tool, note, is_confined
):
    await shell("touch ../outside", tool)

    assert world.approval_requests[0].preview.note.startswith(note)
    assert (world.folders.home / "outside").exists() != is_confined


async def test_the_dialog_says_when_there_is_no_sandbox(world, shell, monkeypatch):
    monkeypatch.setattr(bubblewrap, "CAN_SANDBOX", False)

    assert await shell("echo hi") == "hi"
    assert "NO SANDBOX" in world.approval_requests[0].preview.note
