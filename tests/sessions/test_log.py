"""What the live session applies, publishes and stores."""

import json

import pytest

from tests.sessions.scripts import (
    count_rows,
    ignore,
    make_call,
    play_answer,
    play_turn,
    read_events,
    send_request,
    stored_kinds,
)
from toolchat.core import events as ev
from toolchat.core.errors import SessionBusyError
from toolchat.core.history import UserMessage
from toolchat.core.status import ToolsChanged
from toolchat.sessions.log import SessionLog


async def test_an_event_is_applied_and_published_before_it_is_saved(library, log, published):
    log.emit(ev.TurnStarted("hello"))

    assert log.history.entries == [UserMessage("hello")]
    assert published == [ev.TurnStarted("hello")]
    assert not library.path.exists()


async def test_a_flush_puts_every_event_on_the_disk_in_order(log, published, other_library):
    play_turn(log, "go", "one", "two")

    assert await log.flush()
    assert await read_events(other_library, log.id) == published


@pytest.mark.parametrize(
    "event",
    [ev.TextDelta("a"), ev.CallProgress(1, "busy"), ToolsChanged(), ev.Notice("between turns")],
)
async def test_what_is_published_but_not_stored(library, log, published, event):
    log.emit(ev.TurnStarted("go"))
    log.emit(ev.TurnEnded("done"))
    log.emit(event)
    await log.flush()

    assert published[-1] == event
    assert stored_kinds(library) == ["turn_started", "turn_ended"]


async def test_a_notice_within_a_turn_is_stored(library, log):
    log.emit(ev.TurnStarted("go"))
    log.emit(ev.Notice("retrying"))
    await log.flush()

    assert stored_kinds(library) == ["turn_started", "notice"]


async def test_a_session_without_a_turn_touches_no_file(environment, log):
    log.emit(ev.Notice("welcome"))
    await log.close()

    assert not environment.folders.data.exists()


async def test_a_typed_call_is_stored_without_a_turn(library, log):
    log.emit(ev.CallTyped(make_call(1)))
    await log.close()

    assert (await library.find(log.id)).title == "lab.echo"


async def test_a_change_is_on_the_disk_before_it_is_published(library, tmp_path):
    stored_when_published = []
    await library.open()
    log = library.new_log(tmp_path, lambda _: stored_when_published.append(stored_kinds(library)))
    log.emit(ev.TurnStarted("go"))

    assert await log.emit_if_saved(ev.CallRunning(1, "write", "print"))
    assert stored_when_published[-1] == ["turn_started", "call_running"]
    assert log.ledger.has_run("print")


async def test_events_are_committed_so_as_to_survive_a_power_cut(library, log):
    statements = []
    with library.database.writing() as connection:
        connection.set_trace_callback(statements.append)
    await log.emit_if_saved(ev.CallRunning(1, "write", "print"))

    settings = [each for each in statements if "synchronous" in each]
    assert settings == ["PRAGMA synchronous = FULL"]


async def test_going_on_keeps_the_turn_key_and_a_new_message_changes_it(log):
    log.emit(ev.TurnStarted("one"))
    first_key = log.turn_key
    await log.flush()

    log.emit(ev.TurnStarted(None))
    assert log.turn_key == first_key
    log.emit(ev.TurnStarted("two"))
    assert log.turn_key != first_key


async def test_a_reported_usage_replaces_the_estimate(log):
    log.record_estimate(500)
    assert log.context_tokens == 500

    play_answer(log, "hi", usage=ev.Usage(input=30, output=4))
    assert log.context_tokens == 34


async def test_a_stream_does_not_count_as_a_revision(log):
    log.emit(ev.TurnStarted("go"))
    log.emit(ev.StreamReceived([]))

    assert log.revision == 1


async def test_a_resumed_log_is_as_it_was_left(library, log):
    play_turn(log, "go", "one")
    play_answer(log, "more", usage=ev.Usage(input=30, output=4))
    await log.close()

    resumed, _ = await library.open_log(log.id, ignore)

    assert resumed.history.entries == log.history.entries
    assert resumed.ledger.session_usage == log.ledger.session_usage
    assert resumed.turn_key == log.turn_key
    assert resumed.context_tokens == 34
    assert resumed.last_request_body == log.last_request_body


async def test_a_scratch_log_keeps_a_history_and_stores_nothing(environment):
    log = SessionLog.scratch(environment.masker)
    play_turn(log, "go")

    assert await log.emit_if_saved(ev.CallRunning(1, "write", "print"))
    assert await log.flush()
    await log.close()
    assert len(log.history.entries) == 2
    assert log.saving_problem is None
    assert not environment.folders.data.exists()


async def test_a_session_has_one_writer_and_the_store_many(library, other_library, log, tmp_path):
    second = other_library.new_log(tmp_path, ignore)
    play_turn(log)
    play_turn(second)

    assert await log.flush()
    assert await second.flush()
    with pytest.raises(SessionBusyError):
        await other_library.open_log(log.id, ignore)


async def test_a_resumed_session_is_taken_before_its_first_event(library, other_library, log):
    play_turn(log)
    await log.close()
    await library.open_log(log.id, ignore)

    assert await other_library.is_open(log.id)


async def test_closing_lets_another_writer_in(other_library, log):
    play_turn(log)
    await log.close()

    assert not await other_library.is_open(log.id)


async def test_closing_the_library_saves_its_open_logs(library, log):
    play_turn(log)
    await library.close()

    assert stored_kinds(library)[-1] == "turn_ended"
    assert count_rows(library, "sessions") == 1


async def test_the_trace_has_the_exact_bytes_and_grows_linearly(library, log):
    messages = []
    sent = []
    for number in range(12):
        messages.append({"role": "user", "content": f"{number:02} " + "question " * 100})
        sent.append(send_request(log, {"model": "mock", "messages": messages}))
        log.emit(ev.ReplyEnded(text="ok"))
        await log.close()
        log, _ = await library.open_log(log.id, ignore)

    trace = await library.read_trace(log.id)
    sizes = [len(json.dumps(request.sent.body)) for request in trace.requests]
    assert [trace.body(request) for request in trace.requests] == sent
    assert sizes[-1] < sizes[1] + 20
