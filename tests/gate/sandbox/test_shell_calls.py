"""Shell commands that take the whole road: the gate, a host, and the sandbox if there is one."""

import asyncio
from contextlib import suppress

import psutil
import pytest

from tests.support.environment import KEY
from tests.support.waiting import until
from toolchat.core import events as ev
from toolchat.gate.sandbox import bubblewrap, survey


def find_sleepers():
    sleepers = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if child.name() == "sleep":
                sleepers.append(child)
    return sleepers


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


@pytest.mark.parametrize("can_sandbox", [True, False])
async def test_secret_variables_are_withheld_unless_passed(world, shell, monkeypatch, can_sandbox):
    monkeypatch.setattr(bubblewrap, "CAN_SANDBOX", can_sandbox)
    world.variables |= {"GITHUB_TOKEN": "withheld", "NPM_TOKEN": "passed"}
    world.configure('sandbox_env = ["NPM_TOKEN"]')

    assert await shell("echo $GITHUB_TOKEN $NPM_TOKEN") == "passed"


async def test_an_unconfined_command_keeps_secret_variables(world, shell):
    world.variables["GITHUB_TOKEN"] = "kept"

    assert await shell("echo $GITHUB_TOKEN", "shell.unconfined") == "kept"


async def test_an_api_key_cannot_be_passed(world, shell):
    world.variables["OPENAI_API_KEY"] = KEY
    world.configure('sandbox_env = ["OPENAI_API_KEY"]')

    assert await shell("echo ${#OPENAI_API_KEY}") == "0"


async def test_an_unconfined_command_runs_in_a_workspace_too_large_to_sandbox(shell, monkeypatch):
    monkeypatch.setattr(survey, "MAX_ENTRIES", 0)

    assert await shell("echo hi", "shell.unconfined") == "hi"


@pytest.mark.usefixtures("needs_sandbox")
async def test_a_checkout_that_cannot_replace_a_hidden_file_says_so(world, shell):
    commit = "git add -A && git -c user.name=a -c user.email=a@b.test commit -qm"
    await shell(
        f"git init -q && echo a > .npmrc && {commit} one && echo bb > .npmrc && {commit} two",
        "shell.unconfined",
    )

    result = await shell("git checkout -q HEAD~")

    assert "its work may be half done" in result


def test_a_denied_link_cannot_be_read(world, confine):
    (world.folder / "pay.csv").symlink_to(world.write("store/blob", "salaries"))

    assert confine("cat pay.csv", deny=("fs.read(*.csv)",)).stdout == ""
