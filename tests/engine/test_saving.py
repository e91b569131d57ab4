"""What real turns leave in the store, and how they go on when it fails them."""

import asyncio
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from tests.engine.support import ECHO, NO_TOOLS, SEND, of_type, say, stored_events, user_messages
from tests.sessions.scripts import full_disk, stored_kinds, write_locked
from tests.support.server import answer, asking, sse
from tests.support.waiting import until
from tests.support.world import approve
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.status import StatusEvent
from toolchat.devtools.cases.case import Case
from toolchat.devtools.checks import run_case
from toolchat.sessions.saved_setup import without_setups
from toolchat.sessions.store import Store
from toolchat.sessions.trace import CallStep

HUGE_READ = ("lab.echo", {"text": "x", "times": 200_000})


def copy_database(source, target):
    with closing(sqlite3.connect(source)) as reader, closing(sqlite3.connect(target)) as writer:
        reader.backup(writer)


async def test_a_kill_after_any_write_loses_nothing_and_repeats_nothing(
    world,
    monkeypatch,
    tmp_path,
):
    # The store is copied after each of a turn's writes, which is what a kill there would leave.
    conversation = await world.conversation(approve)
    store_path = world.workspace.sessions.path
    append = Store.append
    copies = {}

    def append_and_copy(store, info, records):
        last_row = append(store, info, records)
        copy = tmp_path / f"copy{len(copies)}"
        copy_database(store_path, copy)
        copies[copy] = [record.event for record in without_setups(store.read_records(info.id))]
        return last_row

    with monkeypatch.context() as patch:
        patch.setattr(Store, "append", append_and_copy)
        await world.turn(conversation, SEND, ECHO, ("lab.send", {"to": "grace"}))
    info = conversation.status.info
    assert len(copies) >= 5

    for copy, saved in copies.items():
        await conversation.open_session(None)
        copy_database(copy, store_path)
        await conversation.open_session(info)

        ended = await say(world, conversation, "next")

        assert ended.outcome == "done"
        assert world.runs == ["send ada", "echo a", "send grace"]
        assert (await stored_events(world, conversation))[: len(saved)] == saved
        check_results(world.server.results, saved)


def check_results(results, saved):
    """Each call must have the result that was saved, or else be told what became of it."""
    if of_type(saved, ev.ReplyEnded):
        assert len(results) == 3
    expected = {running.call: "outcome unknown" for running in of_type(saved, ev.CallRunning)}
    expected |= {ended.call: ended.shown for ended in of_type(saved, ev.CallEnded)}
    for number, result in enumerate(results, start=1):
        assert expected.get(number, "not run") in result


async def test_a_full_disk_lets_a_read_run_but_no_change(world):
    conversation = await world.conversation(approve)

    with full_disk(world.workspace.sessions):
        read, change = await world.turn(conversation, HUGE_READ, SEND)

    assert "xxx" in read
    assert "cannot be saved" in change
    assert world.runs == ["echo x"]
    assert "full" in conversation.status.saving_problem


async def test_saving_resumes_after_a_full_disk_and_loses_nothing(world):
    conversation = await world.conversation(approve)
    with full_disk(world.workspace.sessions):
        await world.turn(conversation, HUGE_READ, SEND)

    await say(world, conversation)

    assert world.events_of(ev.SavingChanged)[-1].problem == ""
    assert stored_kinds(world.workspace.sessions).count("call_ended") == 2


async def test_a_session_that_cannot_be_saved_stays_open(world):
    conversation = await world.conversation(**NO_TOOLS)

    with full_disk(world.workspace.sessions):
        await say(world, conversation, "x" * 200_000)
        with pytest.raises(ToolchatError, match="not saved yet, so it stays open"):
            await conversation.open_session(None)


async def test_the_loop_runs_while_a_turn_waits_for_the_store_and_nothing_is_lost(world):
    conversation = await world.conversation(**NO_TOOLS)
    await say(world, conversation, "first")
    library = world.workspace.sessions
    statements = []
    with library.database.writing() as connection:
        connection.set_trace_callback(statements.append)

    with write_locked(library):
        turn = asyncio.create_task(say(world, conversation, "second"))
        await until(lambda: "BEGIN IMMEDIATE" in statements)
        # This makes a whole round trip to the server, while the turn waits.
        world.server.play(answer("ok"))
        await run_case(Case("meanwhile"), world.workspace.new_conversation())
        assert not turn.done()
        assert len(world.server.bodies) == 2
    await turn

    assert user_messages(world.server) == ["first", "second"]
    live = [event.kind for event in world.events if not isinstance(event, ev.LiveEvent)]
    assert stored_kinds(library) == ["setup_saved", *live]


async def test_a_typed_call_is_on_the_disk_when_it_returns(world):
    conversation = await world.conversation(**NO_TOOLS)

    await conversation.call("no.such", "{}")

    assert stored_kinds(world.workspace.sessions) == ["setup_saved", "call_typed", "call_ended"]


async def test_the_trace_has_the_bytes_that_the_server_received_and_sent(world):
    conversation = await world.conversation()
    info = conversation.status.info
    call = ("lab.echo", {"text": "Straße в 東京"})
    for _ in range(3):
        await world.turn(conversation, call)
        await conversation.open_session(None)
        await conversation.open_session(info)

    trace = await world.workspace.sessions.read_trace(info.id)

    assert [trace.body(request) for request in trace.requests] == world.server.bodies
    assert "".join(lines for _, lines in trace.requests[0].chunks) == sse(asking(call))


async def test_an_edited_result_in_a_fork_reaches_the_server(world):
    conversation = await world.conversation()
    await world.turn(conversation, ECHO, ("lab.count", {}))
    library = world.workspace.sessions
    info = conversation.status.info
    trace = await library.read_trace(info.id)
    first_call = of_type(trace.steps, CallStep)[0]

    fork = await library.fork_with_result(info, trace, first_call, "edited")
    await conversation.open_session(fork)
    await say(world, conversation, None)

    assert world.server.results == ["edited", "1"]
    assert world.runs == ["echo a"]
    assert await library.read_records(info.id) == trace.records


def join_deltas(events):
    """A live turn joins the deltas that arrive together, and a replay keeps them apart."""
    joined = []
    for event in events:
        if isinstance(event, ev.DELTAS) and without_text(event) == without_text(joined[-1]):
            joined[-1] = replace(event, text=joined[-1].text + event.text)
        else:
            joined.append(event)
    return joined


def without_text(event):
    return replace(event, text="") if isinstance(event, ev.DELTAS) else event


async def test_replay_gives_the_events_of_a_real_turn(world):
    conversation = await world.conversation()
    await world.turn(conversation, ECHO)

    replay = await world.workspace.sessions.read_replay(conversation.status.info.id)

    unreplayed = (StatusEvent, ev.StreamReceived)
    live = [event for event in world.events if not isinstance(event, unreplayed)]
    assert join_deltas(timed.event for timed in replay) == join_deltas(live)
