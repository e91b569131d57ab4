import os

from toolchat.gate.undo import snapshots
from toolchat.gate.undo.snapshots import ABSENT, digest_of, find_size_problem, take_snapshots


def test_a_path_below_a_file_is_absent(tmp_path):
    (tmp_path / "file").touch()

    assert digest_of(tmp_path / "file/below") == ABSENT


def test_a_link_is_copied_and_not_what_it_leads_to(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "file").touch()
    (tmp_path / "link").symlink_to("folder")

    [snapshot] = take_snapshots(snapshots.list_affected([str(tmp_path / "link")]))

    assert snapshot.content == b"folder"


def test_an_unreadable_file_cannot_be_copied(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(os, "access", lambda path, mode: False)

    assert find_size_problem([str(tmp_path / "file")]) == "a file that cannot be read"


def test_a_pipe_is_not_copied(tmp_path):
    os.mkfifo(tmp_path / "pipe")

    assert take_snapshots([tmp_path / "pipe"]) == []


def test_a_name_that_is_too_long_is_not_copied(tmp_path):
    affected = snapshots.list_affected([str(tmp_path / ("x" * 300))])

    assert take_snapshots(affected) == []


def test_a_folder_of_too_many_files_cannot_be_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_FILES", 2)
    (tmp_path / "a").touch()
    (tmp_path / "b").touch()

    assert find_size_problem([str(tmp_path)]) == "over 2 files"


def test_a_file_past_the_limit_cannot_be_copied(tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(snapshots.MAX_BYTES + 1)

    assert find_size_problem([str(tmp_path / "sparse")]) == "over 50 MB"
