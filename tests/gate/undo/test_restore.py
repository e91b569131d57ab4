import errno
import os

import pytest

from tests.gate.harness import WRITE
from tests.support.environment import KEY
from tests.support.server import answer
from tests.support.world import LAB, approve
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.gate.undo import snapshots
from toolchat.gate.undo.journal import Journal


def write(path, text="ok"):
    return ("stub.write", {"path": path, "text": text})


@pytest.fixture
async def harness(open_gate):
    return open_gate(approve)


async def test_undo_takes_back_a_turn_of_the_shipped_tools(world):
    script = world.write("run.sh", f"key={KEY}")
    script.chmod(0o750)
    conversation = await world.conversation(approve, shipped=True, tools=(LAB,))
    await world.turn(
        conversation,
        ("fs.edit", {"path": "run.sh", "old": "key", "new": "token"}),
        ("fs.delete", {"path": "run.sh"}),
        ("fs.write", {"path": "new/deep/file", "content": "x"}),
        ("lab.stamp", {"paths": ["new"]}),
    )

    report = await world.workspace.undo()

    assert report.restored == ["new/deep/file", "new/stamp", "new/deep", "new", "run.sh"]
    assert list(world.folder.iterdir()) == [script]
    assert script.read_text() == f"key={KEY}"
    assert script.stat().st_mode & 0o777 == 0o750


async def test_undo_spares_later_work(world, harness):
    await harness.reply(write("kept"), write("other"))
    kept = world.write("kept", "my work")

    report = harness.undo()

    assert kept.read_text() == "my work"
    assert not report.is_complete
    assert str(report) == (
        "Restored: other. Left as it is: kept (it has changed since). "
        "Changes made by shell commands or in databases stay."
    )


async def test_undo_spares_later_work_that_equals_an_earlier_step(world, harness):
    await harness.reply(write("note", "first"), write("note", "second"))
    note = world.write("note", "first ")
    await harness.reply(write("note", "third"))
    note.write_text("second")

    harness.undo()

    assert note.read_text() == "second"


async def test_undo_tells_the_model_once(world):
    conversation = await world.conversation(approve)
    await world.turn(conversation, ("lab.stamp", {"paths": ["note"]}))
    await world.workspace.undo()
    world.server.play(answer("ok"), answer("ok"))

    await conversation.send("next")
    await conversation.send("and next")

    assert world.server.bodies[-1].count("The user undid an earlier turn's file changes") == 1


async def test_the_note_waits_for_its_own_session(harness):
    await harness.reply(WRITE)

    harness.undo()

    assert harness.gate.journal.read_notes("another") == {}


async def test_undo_goes_back_a_turn_at_a_time(harness):
    await harness.reply(write("earlier"))
    harness.start_turn()
    await harness.reply(write("later"))

    assert harness.undo().restored == ["later"]
    assert harness.undo().restored == ["earlier"]


async def test_there_is_nothing_to_undo_after_a_call_that_changed_nothing(world, harness):
    world.write("note", "ok")
    await harness.reply(WRITE)

    with pytest.raises(ToolchatError, match="nothing to undo"):
        harness.undo()


async def test_a_read_is_not_backed_up(world, harness):
    async def write_meanwhile(on_progress):
        world.write("note", "my work")

    harness.stub.actions["stub.read"] = write_meanwhile

    await harness.reply(("stub.read", {"path": "note"}))

    assert not harness.has_undo_rows


async def test_another_workspaces_changes_are_not_undone(world, harness):
    await harness.reply(WRITE)

    other = Journal(harness.parts.sessions.database, world.folder / "other")

    assert other.read_latest_turn() is None


async def test_a_file_that_the_user_has_put_back_counts_as_restored(world, harness):
    world.write("note", "old")
    await harness.reply(WRITE)
    world.write("note", "old")

    assert harness.undo().is_complete


async def test_a_file_whose_outcome_was_not_recorded_is_left_alone(harness):
    with harness.refusing("UPDATE ON changes"):
        await harness.reply(WRITE)

    assert harness.undo().left_alone == {"note": "the call's outcome is unknown"}


async def test_a_copy_that_cannot_be_dropped_does_not_hide_why_the_call_was_held(world, harness):
    harness.stub.on_preview = lambda: world.write("note", "mine")

    with harness.refusing("DELETE ON changes"):
        [result] = await harness.reply(WRITE)

    assert "the file changed after the preview" in result


async def test_a_new_folder_that_the_user_has_used_stays(world, harness):
    await harness.reply(write("new/file"))
    world.write("new/mine", "my work")

    assert harness.undo().left_alone == {"new": "directory not empty"}


async def test_a_deleted_folder_comes_back(world, harness):
    folder = world.folder / "empty"
    folder.mkdir(0o750)

    async def delete(on_progress):
        folder.rmdir()

    harness.stub.actions["stub.write"] = delete
    await harness.reply(write("empty"))

    harness.undo()

    assert folder.stat().st_mode & 0o777 == 0o750


async def test_undo_does_not_write_through_a_link_that_has_appeared(world, harness):
    world.write("docs/note", "old")
    await harness.reply(write("docs/note"))
    moved = (world.folder / "docs").rename(world.folder / "moved")
    (world.folder / "docs").symlink_to(moved)

    report = harness.undo()

    assert report.left_alone == {"docs/note": "a link now leads elsewhere"}
    assert (moved / "note").read_text() == "ok"


async def test_a_copy_holds_no_key(world, harness):
    world.write("note", KEY)

    await harness.reply(WRITE)

    [change] = harness.gate.journal.read_latest_turn().changes.values()
    assert KEY.encode() not in change.before.content


async def test_a_file_that_held_a_key_waits_until_the_key_is_set(world, open_gate, harness):
    note = world.write("note", KEY)
    await harness.reply(WRITE)
    del world.variables["TOOLCHAT_API_KEY"]

    with pytest.raises(ToolchatError, match="held an API key that is not set now"):
        open_gate().undo()
    harness.undo()

    assert note.read_text() == KEY


async def test_a_failed_restore_keeps_the_copies(world, harness, monkeypatch):
    def fail(path, content):
        raise OSError(errno.ENOSPC, "No space left")

    world.write("note", "old")
    await harness.reply(WRITE)
    monkeypatch.setattr(snapshots, "replace_file", fail)

    with pytest.raises(ToolchatError, match=r"could not be restored: No space left\. Undo again"):
        harness.undo()

    assert harness.has_undo_rows


async def test_a_change_that_is_too_large_to_undo_runs_and_says_so(world, harness, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_BYTES", 3)
    world.write("note", "1234")

    assert await harness.reply(WRITE) == ["ok"]
    assert world.events_of(ev.Notice)[0].text.startswith("Undo will not cover this call")
    assert not harness.has_undo_rows


async def test_a_file_that_a_call_left_alone_in_its_folder_is_not_touched(world, harness):
    mine = world.write("docs/mine", "my work")

    async def add_file(on_progress):
        world.write("docs/added", "")

    harness.stub.actions["stub.write"] = add_file
    await harness.reply(write("docs"))

    harness.undo()

    assert list(mine.parent.iterdir()) == [mine]


async def test_a_file_comes_back_though_the_call_removed_its_folder_too(world, harness):
    note = world.write("docs/note", "old")

    async def delete(on_progress):
        note.unlink()
        note.parent.rmdir()

    harness.stub.actions["stub.write"] = delete
    await harness.reply(write("docs/note"))

    harness.undo()

    assert note.read_text() == "old"


async def test_a_change_to_a_pipe_runs_with_no_copy(world, harness):
    os.mkfifo(world.folder / "pipe")

    assert await harness.reply(("stub.send", {"path": "pipe"})) == ["ok"]
    assert not harness.has_undo_rows
