"""From the permission to the run: the last checks, the record, and Escape."""

import asyncio
import itertools
import threading
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from tests.gate.harness import READ, SEND, WRITE, start_watched
from tests.support.environment import KEY
from tests.support.waiting import until
from tests.support.world import approve
from toolchat.core import events as ev
from toolchat.core.approval import Approve
from toolchat.core.errors import CallError

UNRECORDED = "[error] not run: the session cannot be saved, and no change runs unrecorded"
CHANGED = "[error] not run: the file changed after the preview. Read it again first"


async def interrupt_each_wait(world, harness, calls, interrupt):
    """Play the calls again and again, interrupting one await later each time, until one runs.

    `interrupt` gets the task and the future that it is about to wait on.
    """
    for position in itertools.count():
        await harness.session.flush()
        harness.start_turn()
        world.events.clear()
        waits = itertools.count()
        interrupted = []

        def on_wait(future, position=position, waits=waits, interrupted=interrupted):
            if next(waits) == position and not harness.stub.runs:
                interrupted.append(future)
                interrupt(asyncio.current_task(), future)

        task = start_watched(harness.reply(*calls), on_wait)
        await asyncio.wait([task])
        if not interrupted:
            assert position > 0
            return
        yield task


def cancel_at_once(task, future):
    task.cancel()


def cancel_as_the_wait_ends(task, future):
    future.add_done_callback(lambda _: task.cancel())


@pytest.mark.parametrize("escape", [cancel_at_once, cancel_as_the_wait_ends])
async def test_escape_at_any_await_leaves_no_undo_rows_and_one_result_each(
    world, open_gate, escape
):
    world.write("note", "old")
    harness = open_gate(approve)

    async for task in interrupt_each_wait(world, harness, [WRITE, SEND], escape):
        results = [event.shown for event in world.events_of(ev.CallEnded)]
        assert task.cancelled()
        assert harness.stub.runs == []
        assert not harness.has_undo_rows
        assert not harness.gate.changing.locked()
        assert results == ["[error] not run: the user stopped the turn"] * 2


async def test_escape_while_the_backup_is_being_saved_leaves_no_undo_rows(open_gate, monkeypatch):
    harness = open_gate(approve)
    add = harness.gate.journal.add
    is_saved = threading.Event()
    release = threading.Event()

    def add_and_linger(turn_id, changes):
        added = add(turn_id, changes)
        is_saved.set()
        release.wait()
        return added

    monkeypatch.setattr(harness.gate.journal, "add", add_and_linger)
    task = asyncio.create_task(harness.reply(WRITE))
    await until(is_saved.is_set)

    task.cancel()
    await asyncio.wait([task], timeout=0.2)
    release.set()
    await asyncio.wait([task])

    assert not harness.has_undo_rows


@pytest.mark.parametrize("call", [WRITE, SEND])
async def test_switching_off_at_any_await_stops_the_call(world, open_gate, call):
    harness = open_gate(approve)

    def switch_off(task, future):
        future.add_done_callback(lambda _: harness.switch_off("stub"))

    async for task in interrupt_each_wait(world, harness, [call], switch_off):
        assert task.result() == ["[error] denied: the tool is switched off"]
        assert not harness.has_undo_rows
        harness.gate.policy.switches.set_enabled("stub", True, [])


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda world: world.workspace.tools.set_enabled("lab", False), id="switch"),
        pytest.param(lambda world: world.configure('deny = ["lab.*"]'), id="deny rule"),
        pytest.param(lambda world: world.configure("deny = ["), id="broken config"),
    ],
)
async def test_switching_off_stops_calls_that_are_already_queued(world, change):
    async def approve_too_late(request):
        change(world)
        return Approve(request)

    conversation = await world.conversation(approve_too_late)

    await world.turn(conversation, ("lab.send", {"to": "ada"}), ("lab.echo", {"text": "a"}))

    assert world.runs == []


async def test_a_change_that_has_waited_does_not_run_on_a_rule_that_is_gone(world, open_gate):
    world.configure('allow = ["stub.send"]')
    harness = open_gate(approve)

    @asynccontextmanager
    async def remove_the_rule_meanwhile():
        world.configure("")
        yield

    harness.gate = replace(harness.gate, changing=remove_the_rule_meanwhile())

    [result] = await harness.reply(SEND)

    assert harness.stub.runs == []
    assert result == "[error] not run: it now needs approval (no rule allows it). Send it again"


@pytest.mark.parametrize("replacement", ["content", "link"])
async def test_nothing_is_written_if_the_file_changes_after_the_preview(world, replacement):
    note = world.write("note", "old\n")
    other = world.write("other", "old\n")

    async def meddle(request):
        assert "-old\n+new" in request.preview.text
        note.unlink()
        if replacement == "link":
            note.symlink_to(other)
        else:
            note.write_text("mine")
        return Approve(request)

    conversation = await world.conversation(meddle, shipped=True)

    results = await world.turn(conversation, ("fs.write", {"path": "note", "content": "new\n"}))

    assert results == [CHANGED]
    assert "new" not in note.read_text()


async def test_a_file_that_changes_during_the_preview_is_not_written(world, open_gate):
    harness = open_gate(approve)
    harness.stub.on_preview = lambda: world.write("note", "mine")

    assert await harness.reply(WRITE) == [CHANGED]
    assert not harness.has_undo_rows


async def test_a_read_goes_ahead_though_its_file_changed_after_the_preview(world, open_gate):
    harness = open_gate(approve, ask="all")
    harness.stub.on_preview = lambda: world.write("note", "mine")

    assert await harness.reply(("stub.read", {"path": "note"})) == ["ok"]


@pytest.mark.parametrize("call", [WRITE, SEND])
async def test_a_change_does_not_run_while_the_store_cannot_be_written(open_gate, call):
    harness = open_gate(approve)
    await harness.session.flush()

    with harness.refusing("INSERT ON events"):
        results = await harness.reply(call)

    assert results == [UNRECORDED]
    assert harness.stub.runs == []
    assert not harness.has_undo_rows


async def test_a_change_runs_once_the_store_can_be_written_again(open_gate):
    harness = open_gate(approve)
    with harness.refusing("INSERT ON events"):
        await harness.reply(WRITE)

    assert await harness.reply(WRITE) == ["ok"]


async def test_the_approval_of_a_change_that_cannot_be_saved_is_still_told(world, open_gate):
    harness = open_gate(approve)

    with harness.refusing("INSERT ON events"):
        await harness.reply(WRITE)

    assert world.events_of(ev.CallDecided) == [ev.CallDecided(1, True, "the user")]
    assert world.events_of(ev.Notice) == []


async def test_a_read_runs_while_the_store_cannot_be_written(world, open_gate):
    harness = open_gate()

    with harness.refusing("INSERT ON events"):
        results = await harness.reply(READ)

    assert results == ["ok"]
    assert len(world.events_of(ev.CallRunning)) == 1


async def test_a_change_does_not_run_if_its_backup_cannot_be_saved(world, open_gate):
    harness = open_gate(approve)

    with harness.refusing("INSERT ON changes"):
        results = await harness.reply(WRITE)

    assert results == [UNRECORDED]
    assert [notice.level for notice in world.events_of(ev.Notice)] == ["error"]


async def test_a_change_is_on_the_disk_before_it_runs(open_gate):
    harness = open_gate(approve)
    kinds = []

    async def read_store(on_progress):
        with harness.parts.sessions.database.reading() as connection:
            kinds.extend(kind for (kind,) in connection.execute("SELECT kind FROM events"))

    harness.stub.actions["stub.send"] = read_store
    await harness.reply(SEND)

    assert "call_running" in kinds


async def test_a_change_that_is_cancelled_halfway_can_be_undone(world, open_gate):
    note = world.write("note", "old")
    harness = open_gate(approve)

    async def write_and_hang(on_progress):
        note.write_text("half")
        await asyncio.Event().wait()

    harness.stub.actions["stub.write"] = write_and_hang
    task = asyncio.create_task(harness.reply(WRITE))
    await until(lambda: harness.stub.runs)
    task.cancel()
    await asyncio.wait([task])

    harness.undo()

    assert note.read_text() == "old"


async def test_progress_is_masked(world, open_gate):
    async def report_key(on_progress):
        on_progress(KEY)

    harness = open_gate()
    harness.stub.actions["stub.read"] = report_key

    await harness.reply(READ)

    assert world.events_of(ev.CallProgress) == [ev.CallProgress(1, "[masked key]")]


async def test_the_model_is_told_of_an_edit_even_if_the_call_fails(open_gate):
    async def edit(request):
        return Approve(await request.revise('{"to": "grace"}'))

    async def fail(on_progress):
        raise CallError("no answer")

    harness = open_gate(edit)
    harness.stub.actions["stub.send"] = fail

    [result] = await harness.reply(SEND)

    assert result == '[error] no answer\n[The user edited the arguments: to is now "grace"]'


async def test_a_tool_is_told_its_own_settings(world, open_gate):
    world.configure('[settings.stub]\nregion = "eu"\n[settings.other]\nregion = "us"')
    harness = open_gate()

    await harness.reply(READ)

    assert harness.stub.contexts[0].settings == {"region": "eu"}


async def test_a_tool_is_told_which_paths_to_skip(world, open_gate):
    harness = open_gate(deny=("stub.read(private)",))

    await harness.reply(READ)

    [denied] = harness.stub.contexts[0].denied_paths
    assert denied.matches(world.folder / "a/private/b", world.folder)


@pytest.mark.parametrize(
    ("approver", "allow", "arguments", "warning_count"),
    [
        (None, ("stub.*",), "command", 1),
        (None, ("stub.*",), "text", 0),
        (approve, (), "command", 0),
    ],
)
async def test_a_command_that_runs_unasked_with_no_sandbox_says_so_once_in_a_turn(
    world, open_gate, approver, allow, arguments, warning_count
):
    world.variables["PATH"] = "/nowhere"
    harness = open_gate(approver, allow=allow)

    await harness.reply(("stub.send", {arguments: "ls"}), ("stub.send", {arguments: "pwd"}))

    warnings = [notice.text for notice in world.events_of(ev.Notice)]
    assert len(warnings) == warning_count
    assert all("no sandbox" in text and "toolchat doctor" in text for text in warnings)
