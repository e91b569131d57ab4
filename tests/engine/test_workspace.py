"""Opening and closing a workspace, and what it does without a model."""

import asyncio
import os
import threading

import pytest

from tests.engine.support import (
    ECHO,
    NO_TOOLS,
    FakeTransport,
    cancel,
    conversation_on,
    say,
    user_messages,
)
from tests.sessions.scripts import count_rows, query, stored_kinds
from tests.support.environment import KEY, write_file
from tests.support.waiting import until
from tests.support.world import approve, deny
from toolchat.core import events as ev
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.core.status import SettingsChanged
from toolchat.gate.undo.journal import Journal
from toolchat.providers.credentials import Keyring, Slot
from toolchat.sessions.store import Store

STAMP = ("lab.stamp", {"paths": ["a.txt"]})


async def test_a_mistyped_rule_is_refused_at_the_start(world):
    with pytest.raises(ConfigError, match="is not a rule"):
        await world.open(deny=("not a rule",))


async def test_a_damaged_store_is_refused_at_the_start(world):
    write_file(world.folders.data / "sessions.sqlite3", b"rubbish" * 999)

    with pytest.raises(ToolchatError, match="damaged"):
        await world.open()


async def test_closing_ends_the_plugins_processes(world):
    world.plugin("own.py", "import os\n@tool(effect='read')\ndef pid():\n    return os.getpid()\n")
    conversation = await world.conversation(**NO_TOOLS)
    pid = int((await conversation.call("own.pid", "{}")).shown)

    await world.close()

    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


async def test_closing_closes_each_conversations_transport(world):
    transport = FakeTransport()
    conversation = await conversation_on(world, transport.open)
    await conversation.model.connect()

    await world.close()

    assert transport.is_closed


async def test_a_new_ask_level_is_announced_and_applies(world):
    conversation = await world.conversation(deny)
    heard = []
    world.workspace.subscribe(heard.append)

    world.workspace.set_ask_level("all")
    await world.turn(conversation, ECHO)

    assert heard[0] == SettingsChanged()
    assert world.workspace.ask_level == "all"
    assert world.runs == []


async def test_no_session_is_requested_by_default(world):
    workspace = await world.open()

    assert await workspace.find_requested_session() is None


async def test_continue_and_resume_find_their_session(world):
    conversation = await world.conversation(**NO_TOOLS)
    await say(world, conversation)
    session_id = conversation.status.info.id

    for options in ({"continue_latest": True}, {"resume": session_id[:5]}):
        workspace = await world.open(**options)
        assert (await workspace.find_requested_session()).id == session_id


async def test_continue_needs_a_session(world):
    workspace = await world.open(continue_latest=True)

    with pytest.raises(ToolchatError, match="no session to continue"):
        await workspace.find_requested_session()


async def test_a_keyring_that_answers_has_no_problem(world):
    workspace = await world.open()

    assert await workspace.find_keyring_problem() is None


async def test_a_failing_keyring_is_described(world):
    world.keyring = Keyring(backend=object())
    workspace = await world.open()

    assert "The system keyring" in await workspace.find_keyring_problem()


async def test_a_missing_sandbox_is_described(world):
    world.variables["PATH"] = str(world.folder)
    workspace = await world.open()

    assert await workspace.find_sandbox_problem()


@pytest.fixture
async def undone(world):
    """This conversation has changed a file, and the user has undone that."""
    world.write("a.txt", "before")
    conversation = await world.conversation(approve)
    await world.turn(conversation, STAMP)
    await world.workspace.undo()
    return conversation


async def test_undo_restores_the_file_and_the_model_is_told_once(world, undone):
    await say(world, undone)
    await say(world, undone)

    assert (world.folder / "a.txt").read_text() == "before"
    assert "".join(user_messages(world.server)).count("The user undid") == 1


async def test_the_note_of_an_undo_is_in_the_session_before_it_is_removed(
    world,
    undone,
    monkeypatch,
):
    library = world.workspace.sessions
    stored_by_then = []
    is_removed = threading.Event()
    append = Store.append

    def append_slowly(*arguments):
        is_removed.wait(0.3)
        return append(*arguments)

    def remove_notes(journal, notes):
        stored_by_then.extend(stored_kinds(library))
        is_removed.set()

    monkeypatch.setattr(Store, "append", append_slowly)
    monkeypatch.setattr(Journal, "remove_notes", remove_notes)

    await say(world, undone)

    assert "note_added" in stored_by_then


async def send_and_cancel_at_the_note(conversation, text):
    def cancel_at_note(event):
        if isinstance(event, ev.NoteAdded):
            turn.cancel()

    unsubscribe = conversation.subscribe(cancel_at_note)
    turn = asyncio.create_task(conversation.send(text))
    await asyncio.wait([turn])
    unsubscribe()
    assert turn.cancelled()


async def test_a_cancel_while_the_note_of_an_undo_is_saved_does_not_double_it(world, undone):
    await send_and_cancel_at_the_note(undone, "go")

    await say(world, undone)

    assert len(world.events_of(ev.NoteAdded)) == 1


async def test_a_cancel_while_the_note_of_an_undo_is_saved_leaves_no_key_unmasked(world):
    del world.variables["TOOLCHAT_API_KEY"]
    world.keyring.write(Slot(f"generic@{world.server.address}", ""), KEY)
    conversation = await world.conversation(approve)
    await conversation.call("lab.stamp", '{"paths": ["a.txt"]}')
    await world.workspace.undo()

    await send_and_cancel_at_the_note(conversation, f"Use {KEY}")

    assert world.events_of(ev.TurnStarted) == [ev.TurnStarted("Use [masked key]")]


async def test_notes_that_cannot_be_read_wait_for_a_later_turn(world, undone):
    library = world.workspace.sessions
    query(library, "ALTER TABLE notes RENAME TO hidden")

    ended = await say(world, undone)

    assert ended.outcome == "done"
    assert count_rows(library, "hidden") == 1


async def test_a_cancelled_undo_ends_only_when_its_work_has(world, monkeypatch):
    has_started = threading.Event()
    release = threading.Event()

    def undo_slowly(*arguments):
        has_started.set()
        release.wait()

    monkeypatch.setattr("toolchat.gate.undo.restore.undo_latest_turn", undo_slowly)
    workspace = await world.open()
    undo = asyncio.create_task(workspace.undo())
    await until(has_started.is_set)

    undo.cancel()
    ended_early, _ = await asyncio.wait([undo], timeout=0.1)
    release.set()
    await asyncio.wait([undo])

    assert not ended_early


async def test_undo_waits_for_a_change_that_is_running(world):
    source = """
        import time
        @tool(effect="write")
        def write(path: WorkspacePath):
            path.write_text("half")
            time.sleep(600)
    """
    world.plugin("slow.py", source)
    conversation = await world.conversation(approve, **NO_TOOLS)
    call = asyncio.create_task(conversation.call("slow.write", '{"path": "a.txt"}'))
    await until((world.folder / "a.txt").exists)

    undo = asyncio.create_task(world.workspace.undo())
    await say(world, world.workspace.new_conversation())

    assert not undo.done()
    await cancel(call)
    await undo
    assert world.events_of(ev.CallEnded)[0].state == "cancelled"


async def test_the_tools_hear_of_a_call_as_it_begins_to_stream(world, monkeypatch):
    conversation = await world.conversation()
    prepared = []
    monkeypatch.setattr(world.workspace.parts.catalog, "prepare", prepared.append)

    await world.turn(conversation, ("lab.echo", {"text": "a"}))

    assert prepared == ["lab"]
