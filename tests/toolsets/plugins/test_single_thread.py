"""A plugin that asks for one thread, and one that should have."""

import asyncio

import pytest

from tests.toolsets.plugins.life import HELPERS
from toolchat.core.errors import CallError
from toolchat.toolsets.plugins import host

WISH = "\n    TOOLCHAT_SINGLE_THREAD = True\n"
DATABASE = """
    import sqlite3
    from typing import Annotated
    from pydantic import AfterValidator

    db = sqlite3.connect(":memory:")

    def _query(value=1):
        return str(db.execute("select 7").fetchone()[0])

    @tool(effect="read")
    def hold():
        _note("hold")
        _wait_for("go")
        _note("released")

    @tool(effect="read", timeout=1, preview=lambda: _query())
    def query(checked: Annotated[int, AfterValidator(_query)] = 0):
        _note("query")
        return _query()

    @tool(effect="read")
    async def awaited():
        await asyncio.sleep(0)
        return _query()

    @tool(effect="read")
    def wrapped():
        try:
            _query()
        except Exception as error:
            raise ToolError("the shop is closed") from error

    @tool(effect="read", timeout=1)
    def hang():
        _note("hang")
        time.sleep(600)

    @tool(effect="write")
    def change():
        _note("change")
"""


async def test_everything_waits_for_the_thread_of_the_import(life):
    await life.start(DATABASE + WISH)
    call = await life.validate("own.query")
    holding = await life.begin("own.hold")
    waiting = asyncio.gather(
        life.text("own.query", checked=1), life.text("own.awaited"), life.preview(call)
    )
    await asyncio.sleep(1.5)  # This is past the timeout of the query.
    life.touch("go")
    plain, awaited, preview = await waiting
    await holding
    assert (plain, awaited, preview.text) == ("7", "7", "7")
    assert life.notes == ["hold", "released", "query"]


async def test_a_change_that_waited_behind_a_stuck_call_runs_once(life):
    await life.start(DATABASE + WISH)
    change = await life.validate("own.change")
    stuck = await life.begin("own.hang")
    assert (await life.run(change)).text == "success"
    with pytest.raises(CallError, match="timed out"):
        await stuck
    assert life.notes == ["hang", "change"]


@pytest.fixture
async def sharing(life, monkeypatch):
    """A plugin with a single thread shares its host with another."""
    monkeypatch.setattr(host, "MAX_HOSTS", 1)
    life.catalog = type(life.catalog)(life.environment, life.events.append)
    life.plugin("other.py", HELPERS + DATABASE)
    return life


async def test_waiting_for_another_plugins_call_is_not_counted(sharing):
    await sharing.start(DATABASE + WISH)
    call = await sharing.validate("own.query")
    holding = await sharing.begin("other.hold")
    waiting = asyncio.create_task(sharing.run(call))
    await asyncio.sleep(2)  # This is past the timeout of the query.
    sharing.touch("go")
    assert (await waiting).text == "7"
    await holding
    assert sharing.notes == ["hold", "released", "query"]


async def test_a_read_that_waited_for_another_plugins_stuck_call_runs_elsewhere(sharing):
    await sharing.start(DATABASE + WISH)
    call = await sharing.validate("own.query")
    stuck = await sharing.begin("other.hang")
    assert (await sharing.run(call)).text == "7"
    with pytest.raises(CallError, match="timed out"):
        await stuck
    assert sharing.notes == ["hang", "query"]


async def test_an_import_waits_for_the_main_thread(sharing):
    await sharing.load()
    holding = await sharing.begin("other.hold")
    sharing.plugin("own.py", HELPERS + DATABASE + WISH)
    await sharing.sync()
    await sharing.catalog.wait(1)
    sharing.touch("go")
    await holding
    await sharing.catalog.wait()
    assert await sharing.text("own.query") == "7"


@pytest.mark.parametrize("name", ["own.query", "own.awaited", "own.wrapped"])
async def test_an_error_from_the_wrong_thread_names_the_remedy(life, name):
    await life.start(DATABASE)
    holding = await life.begin("own.hold")
    error = await life.error(name)
    life.touch("go")
    await holding
    assert error.debug.endswith("TOOLCHAT_SINGLE_THREAD = True")
    assert "TOOLCHAT_SINGLE_THREAD" in life.notices[0]
    assert "TOOLCHAT_SINGLE_THREAD" not in str(error)


async def test_a_wish_that_is_no_boolean_is_refused(life):
    await life.start(DATABASE + WISH.replace("True", "'no'"))
    assert "must be True or False, not 'no'" in life.namespace("own").error
