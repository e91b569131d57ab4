"""The tap lets go of idle sessions, and goes on when the store fails."""

import asyncio
import gc
import sqlite3
import weakref
from contextlib import closing, contextmanager

import pytest

from tests.support.server import answer, asking
from tests.tap.fake_flows import Watcher, called, chat, result, said
from toolchat.core import events as ev
from toolchat.sessions import database
from toolchat.tap import sessions

GET = ("get_order", {"id": "A1"})
NEXT = chat("Where?", called(GET), result("shipped"))


@pytest.fixture
async def tap(world, monkeypatch):
    monkeypatch.setattr(database, "MAX_BUSY_SECONDS", 0.05)
    watcher = Watcher(await world.open())
    yield watcher
    await watcher.recorder.close()


@pytest.fixture
async def released(tap, monkeypatch):
    """This conversation awaits the result of a call."""
    monkeypatch.setattr(sessions, "MAX_IDLE_UNSAVED", 0)
    await tap.watch(chat("Where?"), asking(GET))
    await tap.conversations[0].flush()
    return tap.conversations[0]


@contextmanager
def locked(library):
    with closing(sqlite3.connect(library.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


async def test_a_session_is_released_after_a_while(tap, monkeypatch):
    monkeypatch.setattr(sessions, "IDLE_SECONDS", 0)
    await tap.watch(chat("Hi"), answer("Hello"))
    await tap.conversations[0].flush()
    await asyncio.sleep(0.01)
    await tap.conversations[0].flush()

    assert not await tap.library.is_open(tap.conversations[0].id)


async def test_a_released_session_does_not_keep_the_task_that_released_it(tap, monkeypatch):
    monkeypatch.setattr(sessions, "MAX_IDLE_UNSAVED", 0)
    await tap.watch(chat("Hi"), answer("Hello"))
    releasing = weakref.ref(tap.conversations[0].release())

    await tap.conversations[0].flush()
    await asyncio.sleep(0)
    gc.collect()

    assert releasing() is None


async def test_only_the_latest_idle_sessions_stay_open(tap, monkeypatch):
    monkeypatch.setattr(sessions, "MAX_IDLE", 2)
    for text in ("One", "Two", "Three"):
        await tap.watch(chat(text), answer("Yes"))
        await tap.conversations[-1].flush()
    await tap.conversations[0].flush()

    assert [await tap.library.is_open(each.id) for each in tap.conversations] == [False, True, True]


async def test_a_released_session_goes_on_as_if_it_had_stayed_open(tap, released):
    assert not await tap.library.is_open(released.id)
    events = []
    await released.follow(events.append)

    await tap.watch(NEXT, answer("On Monday."))
    await released.flush()

    assert events[0].past[-1] == ev.CallPassedOn(1)
    assert events[1] == ev.CallEnded(1, "done", "shipped", answered_by="program")
    assert await tap.read(0, ev.TurnEnded) == [ev.TurnEnded("done")]
    later = (await tap.read(0, ev.RequestSent))[1]
    assert "Where?" not in str(later.body)


async def test_closing_ends_the_call_of_a_released_session(tap, released):
    await tap.recorder.close()

    assert (await tap.library.find(released.id)).calls == 1
    assert [each.state for each in await tap.read(0, ev.CallEnded)] == ["passed_on"]


async def resume_elsewhere(world, session_id):
    other = await world.open()
    log, _ = await other.sessions.open_log(session_id, lambda event: None)
    await log.flush()
    return log


@pytest.mark.parametrize("is_still_open", [True, False])
async def test_a_session_that_was_resumed_is_left_alone(tap, released, world, is_still_open):
    log = await resume_elsewhere(world, released.id)
    if not is_still_open:
        await log.close()
    before = await tap.read(0)

    await tap.watch(NEXT, answer("On Monday."))
    await tap.recorder.close()

    assert await tap.read(0) == before
    assert [each.shown for each in await tap.read(1, ev.CallEnded)] == ["shipped"]
    assert released.id in (await tap.read(1, ev.Notice))[0].text


async def test_a_session_that_was_deleted_does_not_come_back(tap, released):
    await tap.library.delete(released.id)

    await tap.watch(NEXT, answer("On Monday."))
    await tap.recorder.close()

    assert [each.id for each in await tap.library.list_sessions()] == [tap.conversations[1].id]
    assert tap.events == []


async def test_a_locked_store_is_told_once_and_loses_nothing_if_it_frees_up(tap, monkeypatch):
    monkeypatch.setattr(sessions, "IDLE_SECONDS", 0.01)
    monkeypatch.setattr(sessions, "MAX_IDLE", 1)
    with locked(tap.library):
        for text in ("One", "Two", "Three"):
            await tap.watch(chat(text), answer("Yes"))
            assert not await tap.conversations[-1].flush()
        assert [type(event) for event in tap.events] == [ev.SavingChanged, ev.Notice]

    await tap.recorder.close()

    assert tap.events[2:] == [ev.SavingChanged("")]
    assert len(await tap.library.list_sessions()) == 3


async def test_a_store_that_fails_on_and_off_gives_one_notice(tap):
    for text in ("One", "Two"):
        with locked(tap.library):
            await tap.watch(chat(text), answer("Yes"))
            assert not await tap.conversations[-1].flush()
        assert await tap.conversations[-1].flush()

    assert [type(event) for event in tap.events].count(ev.Notice) == 1
    assert [type(event) for event in tap.events].count(ev.SavingChanged) == 4


async def test_what_is_unsaved_is_dropped_past_a_limit_and_the_history_is_saved_later(
    tap, monkeypatch
):
    monkeypatch.setattr(sessions, "MAX_UNSAVED_CHARS", 1000)
    long = "x" * 2000
    with locked(tap.library):
        await tap.watch(chat("Hi"), answer("Hello"))
        await tap.conversations[0].flush()
        await tap.watch(chat("Hi", said("Hello"), long), answer("Yes"))
        assert not await tap.conversations[0].flush()

    await tap.watch(chat("Hi", said("Hello"), long, said("Yes"), "Bye"), answer("Bye"))
    await tap.recorder.close()

    assert [each.text for each in await tap.read(1, ev.TurnStarted)] == ["Hi", long, "Bye"]
    assert await tap.read(0) == []


async def test_once_a_write_has_waited_in_vain_the_next_only_tries(tap):
    store = tap.library.database
    with locked(tap.library), pytest.raises(database.StoreError), store.writing():
        pass

    def find_wait():
        with store.writing() as connection:
            return connection.execute("PRAGMA busy_timeout").fetchone()[0]

    assert [find_wait(), find_wait()] == [20, 50]
