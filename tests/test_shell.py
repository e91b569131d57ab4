"""Shell commands, and the sandbox's promises on real files and a real loopback server."""

import asyncio
import json
import os
import subprocess

import psutil
import pytest

from tests.support.world import until
from toolchat import events as ev
from toolchat.gate.sandbox import sandbox_problem

# In CI a missing sandbox must fail these tests, not skip them.
sandboxed = pytest.mark.skipif(bool(sandbox_problem()) and not os.environ.get("CI"), reason=sandbox_problem())


@pytest.fixture
def shell(world):
    (world.workspace / "own").mkdir()
    chat = world.chat("approve", shipped=True, tools=(world.workspace / "own",))

    async def run(command, tool="shell.run", **more):
        return (await chat.call(tool, json.dumps({"command": command, **more}))).result

    return run


async def test_nothing_waits_for_input(shell):
    result = await shell("cat; head -c1 /dev/tty; $GIT_EDITOR || echo $PAGER; sleep 600 & exit 3", "shell.unconfined")
    assert result.startswith("[error] exit status 3") and result.endswith("cat")


async def test_output_streams_and_is_bounded(world, shell):
    result = await shell("echo first; sleep 0.3; head -c 30000000 /dev/zero | tr '\\0' x; echo last")
    assert result.startswith("first") and result.endswith("last") and len(result) < 1_100_000
    assert world.of(ev.CallProgress)[0].text == "first\n"


@pytest.mark.parametrize("tool", ["shell.run", "shell.unconfined"])
@pytest.mark.parametrize("ending", ["cancel", "timeout"])
async def test_the_whole_process_tree_ends(world, shell, tool, ending):
    def sleepers():
        found = psutil.Process().children(recursive=True)
        return [process for process in found if process.as_dict(["name"])["name"] == "sleep"]

    call = asyncio.create_task(shell("(setsid sleep 600 &); sleep 600", tool, timeout=2 if ending == "timeout" else 60))
    await until(lambda: len(sleepers()) == 2)
    started = sleepers()
    if ending == "cancel":
        call.cancel()
    await asyncio.wait([call])
    await until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in started))


@sandboxed
async def test_only_the_workspace_and_a_private_tmp_are_writable(world, shell):
    assert await shell("touch made /tmp/scratch && ls /tmp/scratch") == "/tmp/scratch"
    assert (await shell("touch ../outside")).startswith("[error]") and (await shell("test -w /usr")).startswith(
        "[error]"
    )
    assert (world.workspace / "made").exists() and not (world.home / "outside").exists()
    assert "In the sandbox" in world.questions[0].preview.note


@sandboxed
async def test_there_is_no_network(world, shell):
    connect = f"exec 3<>/dev/tcp/{world.server.address.removeprefix('http://').replace(':', '/')}"
    assert (await shell(connect)).startswith("[error]")
    assert await shell(connect, "shell.unconfined") == "success" and "OUTSIDE" in world.questions[-1].preview.note


@sandboxed
async def test_credentials_and_secret_files_are_hidden(world, shell):
    names = [".env", "deep/server.key", "../.ssh/id_rsa", "../.cargo/credentials.toml", "../.unheard-of/token"]
    for name in names:
        world.write(name, "hidden words")
    assert (await shell(f"cat {' '.join(names)}", "shell.unconfined")).count("hidden words") == len(names)
    assert "hidden words" not in await shell(f"cat {' '.join(names)}")


@sandboxed
async def test_what_can_run_code_is_read_only(world, shell):
    subprocess.run(["git", "init", "-q", world.workspace], check=True)
    (world.workspace / ".toolchat").mkdir()
    for command in (
        "touch own/a.py",
        "touch .toolchat/a",
        "touch .git/hooks/a",
        "echo >> .git/config",
        "mv .git moved",
    ):
        assert (await shell(command)).startswith("[error]"), command
    assert await shell("touch a && git add a") == "success"


async def test_the_dialog_says_when_there_is_no_sandbox(world, shell, monkeypatch):
    monkeypatch.setattr("toolchat.gate.sandbox.sandbox_problem", lambda: "refused")
    assert await shell("echo hi") == "hi" and "NO SANDBOX" in world.questions[0].preview.note
