"""Crashes, timeouts and cancels, and the restarts that follow them."""

import asyncio
import os
import signal

import pytest

from tests.support.waiting import until
from tests.toolsets.harness import has_ended
from toolchat.core.errors import CallError
from toolchat.toolsets.plugins.folder import PluginFolder

COUNTER = """
    calls = []

    @tool(effect="read")
    def count() -> int:
        calls.append(1)
        return len(calls)
"""
RISKY = """
    import subprocess
    from pathlib import Path

    @tool(effect="read")
    def crash():
        os._exit(1)

    @tool(effect="read")
    def pid():
        return os.getpid()

    @tool(effect="read")
    def leave():
        sys.exit(2)

    @tool(effect="read")
    async def leave_async():
        sys.exit(2)

    def _wait_for_go():
        with open("runs", "a") as file:
            file.write("x")
        while not Path("go").exists():
            time.sleep(0.01)

    @tool(effect="read")
    def slow_read():
        _wait_for_go()

    @tool(effect="write")
    def slow_write():
        _wait_for_go()

    @tool
    def spawn(detached: bool):
        return subprocess.Popen(["sleep", "600"], start_new_session=detached).pid

"""
FAULTS = [
    ("key", "LookupError: key"),
    ("crash", "the plugin's process ended with status 7"),
    ("hang", "timed out after 1 s, and was stopped"),
    ("refuse", "the tool failed"),
]


@pytest.fixture
async def risky(tools):
    tools.plugin("risky.py", RISKY)
    await tools.load()
    return tools


def count_runs(tools):
    runs = tools.workspace / "runs"
    return len(runs.read_text()) if runs.exists() else 0


async def start_slow_call(tools, name):
    expected = count_runs(tools) + 1
    task = asyncio.create_task(tools.text(name))
    await until(lambda: count_runs(tools) == expected)
    return task


@pytest.mark.parametrize(("how", "told"), FAULTS)
async def test_a_fault_is_told_apart_from_what_was_printed(lab, how, told):
    error = await lab.error("lab.fault", how=how)
    assert str(error) == told
    assert "printed words" in error.debug


@pytest.mark.parametrize(("how", "told"), FAULTS)
async def test_a_faulty_call_costs_only_itself(tools, how, told):
    tools.add_lab()
    tools.plugin("other.py", COUNTER)
    await tools.load()
    await tools.text("other.count")
    bad = await tools.validate("lab.fault", how=how)
    good = await tools.validate("lab.echo", text="a")

    error, beside = await asyncio.gather(tools.run(bad), tools.run(good), return_exceptions=True)

    assert str(error) == told
    assert beside.text == "a"
    assert await tools.text("other.count") == "2"


async def test_a_traceback_shows_the_plugin_and_not_the_host(lab):
    error = await lab.error("lab.fault", how="key")
    assert "lab.py" in error.debug
    assert "service.py" not in error.debug


@pytest.mark.parametrize("name", ["risky.leave", "risky.leave_async"])
async def test_sys_exit_ends_the_call_and_not_the_host(risky, name):
    pid = await risky.text("risky.pid")
    assert "SystemExit" in str(await risky.error(name))
    assert await risky.text("risky.pid") == pid


async def test_a_read_beside_a_crash_runs_again(risky):
    read = await start_slow_call(risky, "risky.slow_read")
    crash = asyncio.create_task(risky.error("risky.crash"))
    await until(lambda: count_runs(risky) == 2)
    (risky.workspace / "go").touch()
    assert await read == "success"
    assert "status 1" in str(await crash)


async def test_a_change_beside_a_crash_does_not_run_again(risky):
    write = await start_slow_call(risky, "risky.slow_write")
    await risky.error("risky.crash")
    (risky.workspace / "go").touch()
    with pytest.raises(CallError, match="status 1"):
        await write
    assert count_runs(risky) == 1


async def test_a_cancel_ends_the_host_and_all_that_it_started(risky):
    host = int(await risky.text("risky.pid"))
    child = int(await risky.text("risky.spawn", detached=True))
    call = await start_slow_call(risky, "risky.slow_write")
    call.cancel()
    await until(lambda: has_ended(host) and has_ended(child))


async def test_a_cancel_lets_the_call_beside_it_finish(risky):
    cancelled = await start_slow_call(risky, "risky.slow_read")
    beside = await start_slow_call(risky, "risky.slow_write")
    cancelled.cancel()
    await asyncio.wait([cancelled])
    (risky.workspace / "go").touch()
    assert await beside == "success"


async def test_a_crash_takes_the_hosts_children_with_it(risky):
    child = int(await risky.text("risky.spawn", detached=False))
    await risky.error("risky.crash")
    await until(lambda: has_ended(child))


async def test_closing_ends_a_child_that_has_detached_itself(risky):
    child = int(await risky.text("risky.spawn", detached=True))
    await risky.catalog.close()
    await until(lambda: has_ended(child))


async def test_closing_ends_a_host_that_does_not_respond(risky):
    host = int(await risky.text("risky.pid"))
    os.kill(host, signal.SIGSTOP)
    await risky.catalog.close()
    assert has_ended(host)


async def test_a_restarted_host_refuses_a_tool_that_differs_from_what_was_offered(risky):
    await risky.error("risky.crash")
    risky.plugin("risky.py", RISKY.replace("def pid()", "def pid(of: str = '')"))
    assert "changed on disk" in str(await risky.error("risky.pid"))


@pytest.fixture
async def crashed_project(tools):
    """The plugin is trusted for as long as it is unchanged, and its host has crashed."""
    path = tools.plugin("risky.py", RISKY)
    trusted = path.read_text()
    tools.folders = [PluginFolder(path.parent, is_trusted=lambda: path.read_text() == trusted)]
    await tools.load()
    await tools.error("risky.crash")
    return tools


async def test_a_restarted_host_imports_a_plugin_that_is_still_trusted(crashed_project):
    assert (await crashed_project.text("risky.pid")).isdigit()


async def test_a_restarted_host_does_not_import_a_plugin_that_lost_its_trust(crashed_project):
    crashed_project.plugin("risky.py", RISKY + "\n    Path('imported').touch()\n")
    error = await crashed_project.error("risky.pid")
    assert str(error) == "the plugin has changed since it was trusted"
    assert not (crashed_project.workspace / "imported").exists()
