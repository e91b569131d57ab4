"""A stuck call does not take down those that share its host."""

import asyncio
import sys

import pytest

from tests.support.waiting import until
from toolchat.core.errors import CallError
from toolchat.toolsets.plugins import calls
from toolchat.toolsets.plugins.folder import PluginFolder

LOG = """
    import asyncio, re, threading
    from typing import Annotated
    from pydantic import AfterValidator

    def _log(word):
        with open("runs", "a") as file:
            file.write(word + " ")
"""
STUCK = f"""{LOG}
    _lock = threading.Lock()

    def _spin(value=None):
        _log("stuck")
        re.match("(a+)+$", "a" * 60 + "b")

    @tool(effect="read", timeout=1)
    def regex():
        _spin()

    @tool(effect="read", timeout=1)
    async def blocking():
        _log("stuck")
        time.sleep(600)

    @tool(effect="read", timeout=1)
    def locking():
        with _lock:
            _log("stuck")
            time.sleep(600)

    @tool(effect="read", timeout=1)
    def locked():
        with _lock:
            return "true"

    @tool(effect="read")
    def checked(value: Annotated[int, AfterValidator(_spin)]):
        pass
"""
GOOD = f"""{LOG}
    @tool(effect="read", preview=lambda: "shown")
    def plain():
        return "true"

    @tool(effect="read")
    async def awaited():
        return "true"

    @tool(effect="write")
    def change():
        _log("change")
        time.sleep(600)
"""


@pytest.fixture
async def shared(tools):
    """Both plugins are in one host, as the shipped ones are."""
    tools.plugin("stuck.py", STUCK)
    tools.plugin("good.py", GOOD)
    tools.folders = [PluginFolder(tools.plugin_folder, shipped=True)]
    await tools.load()
    return tools


def count_runs(tools, word):
    runs = tools.workspace / "runs"
    return runs.read_text().split().count(word) if runs.exists() else 0


async def get_stuck(tools, work):
    task = asyncio.create_task(work)
    await until(lambda: count_runs(tools, "stuck"))
    return task


@pytest.mark.parametrize(
    ("culprit", "neighbour"),
    [
        ("stuck.regex", "good.plain"),
        ("stuck.blocking", "good.awaited"),
        ("stuck.locking", "stuck.locked"),
    ],
)
async def test_a_read_beside_a_stuck_one_gets_its_true_result(shared, culprit, neighbour):
    call = await shared.validate(neighbour)
    stuck = await get_stuck(shared, shared.error(culprit))

    result = await asyncio.wait_for(shared.run(call), 60)

    assert result.text == "true"
    assert str(await stuck) == "timed out after 1 s, and was stopped"


@pytest.mark.skipif(sys.platform == "darwin", reason="It does not tell which thread is busy.")
async def test_the_call_that_holds_the_gil_is_not_run_again(shared):
    call = await shared.validate("good.plain")
    stuck = await get_stuck(shared, shared.error("stuck.regex"))

    await asyncio.gather(shared.run(call), stuck)

    assert count_runs(shared, "stuck") == 1


async def test_a_read_whose_time_is_up_first_is_not_charged(shared):
    shared.plugin("stuck.py", STUCK.replace("timeout=1)\n    def regex", ")\n    def regex"))
    await shared.load()
    call = await shared.validate("stuck.locked")
    stuck = await get_stuck(shared, shared.error("stuck.regex"))

    assert (await shared.run(call)).text == "true"
    assert not stuck.done()
    stuck.cancel()


async def test_validating_and_previewing_get_past_a_stuck_call(shared):
    call = await shared.validate("good.plain")
    stuck = await get_stuck(shared, shared.error("stuck.regex"))

    validated, preview = await asyncio.gather(shared.validate("good.plain"), shared.preview(call))

    assert validated == call
    assert preview.text == "shown"
    await stuck


async def test_a_read_beside_a_stuck_validation_gets_its_true_result(shared, monkeypatch):
    call = await shared.validate("good.plain")
    monkeypatch.setattr(calls, "MAX_CHECK_SECONDS", 1)
    stuck = await get_stuck(shared, shared.error("stuck.checked", value=1))

    assert (await shared.run(call)).text == "true"
    assert "timed out" in str(await stuck)


async def test_a_change_beside_a_stuck_call_does_not_run_again(shared):
    shared.plugin("good.py", GOOD.replace('"write"', '"write", timeout=5'))
    await shared.load()
    call = await shared.validate("stuck.regex")
    change = asyncio.create_task(shared.error("good.change"))
    await until(lambda: count_runs(shared, "change"))

    with pytest.raises(CallError, match="timed out"):
        await shared.run(call)

    assert "got stuck with this call and others in it" in str(await change)
    assert count_runs(shared, "change") == 1
