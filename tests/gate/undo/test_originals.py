import os
import time
from types import SimpleNamespace

import pytest

from tests.support.environment import KEY
from tests.support.world import approve
from toolchat.core.errors import ToolchatError
from toolchat.gate.undo import originals
from toolchat.gate.undo.originals import KEPT_DAYS, ORIGINALS_FOLDER


def write(path, text="ok"):
    return ("stub.write", {"path": path, "text": text})


@pytest.fixture
async def harness(open_gate):
    return open_gate(approve)


async def test_the_original_of_a_file_that_has_changed_is_kept(world, harness):
    world.write("docs/note", f"original {KEY}")
    await harness.reply(write("docs/note", "first"), write("docs/note", "second"))
    note = world.write("docs/note", "my work")

    report = harness.undo()

    [copy] = report.kept
    assert copy.path.read_text() == f"original {KEY}"
    assert copy.path.stat().st_mode & 0o077 == 0
    assert f"The original of docs/note is kept at {copy.path}." in str(report)
    assert note.read_text() == "my work"


async def test_a_kept_original_never_replaces_another(world, harness):
    copies = []
    for text in ("one", "two"):
        world.write("note", text)
        harness.start_turn()
        await harness.reply(write("note"))
        world.write("note", "my work")
        copies += harness.undo().kept

    assert [copy.path.read_text() for copy in copies] == ["one", "two"]


async def undo_after(days, harness, monkeypatch):
    harness.start_turn()
    await harness.reply(write("other"))
    later = time.time() + days * 86_400
    monkeypatch.setattr(originals, "time", SimpleNamespace(time=lambda: later))
    harness.undo()


@pytest.mark.parametrize(("days", "is_kept"), [(KEPT_DAYS - 1, True), (KEPT_DAYS + 2, False)])
async def test_a_later_undo_deletes_only_an_old_copy(world, harness, monkeypatch, days, is_kept):
    world.write("note", "original")
    await harness.reply(write("note"))
    world.write("note", "my work")
    report = harness.undo()

    await undo_after(days, harness, monkeypatch)

    assert f"{KEPT_DAYS} days" in str(report)
    assert report.kept[0].path.exists() == is_kept


@pytest.mark.parametrize("name", ["20200102-030405-a1b2c3d4", "2020-01-notes", "until-i-know"])
async def test_a_copy_that_was_kept_with_no_limit_stays(world, harness, monkeypatch, name):
    folder = world.folders.ensure_data() / ORIGINALS_FOLDER / name
    folder.mkdir(parents=True)

    await undo_after(10 * KEPT_DAYS, harness, monkeypatch)

    assert folder.exists()


async def test_the_original_is_kept_if_the_outcome_is_unknown(world, harness):
    world.write("note", "original")
    with harness.refusing("UPDATE ON changes"):
        await harness.reply(write("note"))

    assert [copy.path.read_text() for copy in harness.undo().kept] == ["original"]


async def test_nothing_is_kept_of_a_file_that_is_restored(world, harness):
    world.write("note", "original")
    await harness.reply(write("note", "first"), write("note", "second"))

    assert harness.undo().kept == []


async def change_between_two_calls(world, harness):
    world.write("note", "original")
    await harness.reply(write("note", "first"))
    note = world.write("note", "my work")
    await harness.reply(write("note", "second"))
    return note


async def test_a_file_that_goes_only_part_of_the_way_back_says_so(world, harness):
    note = await change_between_two_calls(world, harness)

    report = harness.undo()

    assert note.read_text() == "my work"
    assert str(report).startswith("Partly restored: note ")
    assert not report.is_complete
    assert [copy.path.read_text() for copy in report.kept] == ["original"]


async def test_work_that_a_later_call_replaced_is_kept_too(world, harness):
    note = await change_between_two_calls(world, harness)
    note.write_text("more work")

    assert [copy.path.read_text() for copy in harness.undo().kept] == ["original", "my work"]


async def test_a_key_that_is_not_set_now_is_masked_in_the_copy(world, open_gate, harness):
    world.write("note", f"original {KEY}")
    await harness.reply(write("note"))
    world.write("note", "my work")
    del world.variables["TOOLCHAT_API_KEY"]

    [copy] = open_gate().undo().kept

    assert copy.path.read_text() == "original [masked key]"
    assert "is masked" in str(copy)


async def test_a_copy_that_cannot_be_written_stays_in_the_journal(world, harness):
    world.write("note", "original")
    await harness.reply(write("note"), write("new"))
    world.write("note", "my work")
    obstacle = harness.parts.settings.environment.folders.data / ORIGINALS_FOLDER
    obstacle.touch()

    with pytest.raises(ToolchatError, match=r"note could not be saved.*Restored: new\."):
        harness.undo()
    obstacle.unlink()

    assert [copy.path.read_text() for copy in harness.undo().kept] == ["original"]


async def test_the_original_is_kept_if_a_file_has_taken_its_folders_place(world, harness):
    note = world.write("docs/note", "original")

    async def delete(on_progress):
        note.unlink()

    harness.stub.actions["stub.write"] = delete
    await harness.reply(write("docs/note"))
    note.parent.rmdir()
    world.write("docs", "my work")

    report = harness.undo()

    assert report.left_alone == {"docs/note": "a file has taken its folder's place"}
    assert [copy.path.read_text() for copy in report.kept] == ["original"]


@pytest.mark.parametrize("target", ["file", "./folder/", "../outside", "missing"])
async def test_a_deleted_link_comes_back(world, target):
    files = [world.write(name, "mine") for name in ("file", "folder/a", "../outside")]
    link = world.folder / "link"
    link.symlink_to(target)
    conversation = await world.conversation(approve, shipped=True)
    await world.turn(conversation, ("fs.delete", {"path": "link"}))
    assert not link.is_symlink()
    assert all(file.exists() for file in files)

    report = await world.workspace.undo()

    assert report.restored == ["link"]
    assert os.readlink(link) == target  # noqa: PTH115


async def test_a_link_that_a_file_replaced_comes_back(world):
    target = world.write("file", "mine")
    (world.folder / "link").symlink_to("file")
    conversation = await world.conversation(approve, shipped=True)
    await world.turn(conversation, ("fs.delete", {"path": "link"}))
    await world.turn(conversation, ("fs.write", {"path": "link", "content": "new"}))

    await world.workspace.undo()
    await world.workspace.undo()

    assert (world.folder / "link").resolve() == target
    assert target.read_text() == "mine"


async def test_a_folder_that_a_file_replaced_comes_back_with_its_files(world):
    note = world.write("docs/note", "original")
    conversation = await world.conversation(approve, shipped=True)
    await world.turn(
        conversation,
        ("fs.delete", {"path": "docs/note"}),
        ("fs.delete", {"path": "docs"}),
        ("fs.write", {"path": "docs", "content": "new"}),
    )
    assert note.parent.is_file()

    assert (await world.workspace.undo()).is_complete
    assert note.read_text() == "original"


async def test_a_name_that_is_not_utf8_comes_back(world, harness):
    note = world.write(os.fsdecode(b"docs/caf\xe9"), "original")

    async def delete(on_progress):
        note.unlink()

    harness.stub.actions["stub.write"] = delete
    await harness.reply(write("docs"))

    harness.undo()

    assert note.read_text() == "original"


async def test_a_link_that_the_first_release_saw_a_call_make_is_taken_back(world, harness):
    note = world.write("note", "original")
    await harness.reply(write("note"))
    note.unlink()
    note.symlink_to("elsewhere")
    [change_id] = harness.gate.journal.read_latest_turn().changes
    harness.gate.journal.set_outcomes({change_id: f"special {note.lstat().st_ino}"})

    harness.undo()

    assert note.read_text() == "original"


async def test_a_file_that_the_first_release_stored_looking_sealed_comes_back(
    world, harness, monkeypatch
):
    text = "\0toolchat-key:" + "a" * 64
    note = world.write("note", text)
    monkeypatch.setattr(harness.gate.masker, "seal", lambda data: data)
    await harness.reply(write("note"))

    harness.undo()

    assert note.read_text() == text
