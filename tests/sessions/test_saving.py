"""A store that is locked, full or at fault delays saving, and loses nothing."""

import asyncio
import threading

import pytest

from tests.sessions.scripts import (
    full_disk,
    ignore,
    of_type,
    play_turn,
    query,
    read_events,
    store_turn,
    stored_kinds,
    write_locked,
)
from tests.support.waiting import until
from toolchat.core import events as ev
from toolchat.sessions import writer

LARGE_RESULT = ev.CallEnded(1, "done", "x" * 200_000)
CHANGE = ev.CallRunning(2, "write", "print")


@pytest.fixture
async def write_attempts(library):
    """This grows whenever a write begins, before it waits for the lock."""
    attempts = []

    def note(statement):
        if statement == "BEGIN IMMEDIATE":
            attempts.append(statement)

    with library.database.writing() as connection:
        connection.set_trace_callback(note)
    return attempts


async def test_the_loop_runs_while_a_write_waits_for_the_lock(library, log, write_attempts):
    with write_locked(library):
        log.emit(ev.TurnStarted("go"))
        flush = asyncio.create_task(log.flush())
        await until(lambda: write_attempts)
        assert not flush.done()

    assert await flush


async def test_reading_does_not_wait_behind_a_blocked_write(library, log, write_attempts):
    earlier = await store_turn(library, "about walruses")
    write_attempts.clear()
    with write_locked(library):
        log.emit(ev.TurnStarted("go"))
        await until(lambda: write_attempts)

        assert await library.list_sessions(search="walruses") == [earlier]
        assert await read_events(library, log.id) == [ev.TurnStarted("go")]
        # The write would have timed out, had the reads waited for it.
        assert log.saving_problem is None


async def test_nothing_is_lost_while_the_store_is_locked(
    library,
    other_library,
    log,
    published,
    write_attempts,
):
    with write_locked(library):
        play_turn(log, "first", "one")
        await until(lambda: write_attempts)
        play_turn(log, "second", "two")

    assert await log.flush()
    assert await read_events(other_library, log.id) == published


async def test_a_cancelled_flush_saves_each_event_once(library, log, write_attempts):
    with write_locked(library):
        log.emit(ev.TurnStarted("go"))
        flush = asyncio.create_task(log.flush())
        await until(lambda: write_attempts)
        flush.cancel()

    assert await log.flush()
    assert stored_kinds(library) == ["turn_started"]


async def test_a_live_session_is_read_without_doubles_as_it_is_saved(library, log, published):
    for number in range(30):
        log.emit(ev.NoteAdded(str(number)))
        assert await read_events(library, log.id) == published


async def test_a_write_that_has_ended_unnoticed_doubles_nothing(library, log, write_attempts):
    with write_locked(library):
        log.emit(ev.TurnStarted("go"))
        await until(lambda: write_attempts)
    # The loop is held, so the log cannot hear that its write has ended.
    with library.database.writing():
        pass

    assert await read_events(library, log.id) == [ev.TurnStarted("go")]


async def test_a_full_disk_is_announced_once(library, log, published):
    with full_disk(library):
        log.emit(LARGE_RESULT)
        assert not await log.flush()
        assert not await log.flush()

    assert "full" in log.saving_problem
    assert of_type(published, ev.SavingChanged) == [ev.SavingChanged(log.saving_problem)]


async def test_a_full_disk_stops_changes_and_saving_resumes(library, log, published):
    with full_disk(library):
        log.emit(LARGE_RESULT)
        assert not await log.emit_if_saved(CHANGE)
        log.emit(ev.CallEnded(2, "not_run", "[error] not run"))

    assert await log.flush()
    assert CHANGE not in published
    assert not log.ledger.has_run(CHANGE.fingerprint)
    assert published[-1] == ev.SavingChanged("")
    assert stored_kinds(library) == ["call_ended", "call_ended"]


async def test_saving_is_tried_again_unasked(library, log, monkeypatch):
    monkeypatch.setattr(writer, "RETRY_SECONDS", 0.01)
    with full_disk(library):
        log.emit(LARGE_RESULT)
        await log.flush()

    await until(lambda: log.saving_problem is None)
    assert stored_kinds(library) == ["call_ended"]


async def test_what_could_not_be_saved_can_still_be_read(library, log):
    with full_disk(library):
        log.emit(LARGE_RESULT)
        log.emit(ev.StreamReceived([]))
        await log.flush()
        records = await library.read_records(log.id, streams=False)

    assert [record.event for record in records] == [LARGE_RESULT]


async def test_closing_on_a_full_disk_tells_of_the_loss(library, log):
    with full_disk(library):
        log.emit(LARGE_RESULT)
        await log.close()

    assert "full" in log.saving_problem
    assert not await library.is_open(log.id)


async def test_a_fault_in_saving_goes_to_the_log_file(environment, log):
    log.emit(ev.CallReady(1, "lab.echo", "read", {"not JSON": {1, 2}}))

    assert not await log.flush()
    assert "internal error" in log.saving_problem
    assert "Traceback" in environment.log.path.read_text()


async def test_a_failed_batch_leaves_no_part_of_itself(library, log):
    with full_disk(library):
        log.emit(ev.TurnStarted("go"))
        log.emit(LARGE_RESULT)
        await log.flush()

        assert query(library, "SELECT id FROM sessions") == []


async def test_a_cancelled_close_still_releases_the_session(
    library,
    other_library,
    log,
    write_attempts,
):
    with write_locked(library):
        log.emit(ev.TurnStarted("go"))
        closing = asyncio.create_task(log.close())
        await until(lambda: write_attempts)
        closing.cancel()
    await library.close()

    assert not await other_library.is_open(log.id)
    assert stored_kinds(library) == ["turn_started"]


async def test_a_session_that_is_closing_is_read_whole(library, log, write_attempts):
    with write_locked(library):
        log.emit(ev.NoteAdded("unsaved"))
        closing = asyncio.create_task(log.close())
        await until(lambda: write_attempts)

        assert await read_events(library, log.id) == [ev.NoteAdded("unsaved")]
    await closing


async def test_a_fork_has_what_its_source_has_not_saved(library, log):
    with full_disk(library):
        log.emit(LARGE_RESULT)
        await log.flush()

    fork = await library.fork(log.info)

    assert LARGE_RESULT in await read_events(library, fork.id)


async def test_a_cancelled_resume_releases_the_session(library, other_library):
    info = await store_turn(library)
    is_reading = threading.Event()
    may_go_on = threading.Event()

    def hold_up(statement):
        if "FROM events" in statement:
            is_reading.set()
            may_go_on.wait()

    with library.database.reading() as connection:
        connection.set_trace_callback(hold_up)
    resuming = asyncio.create_task(library.open_log(info.id, ignore))
    await until(is_reading.is_set)

    resuming.cancel()
    may_go_on.set()
    await asyncio.wait([resuming])

    assert resuming.cancelled()
    assert not await other_library.is_open(info.id)
