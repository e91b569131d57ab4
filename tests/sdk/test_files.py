import os

import pytest

from toolchat import replace_file


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"before")
    return path


def test_missing_folders_are_created(tmp_path):
    path = tmp_path / "a" / "b"
    replace_file(path, b"data")
    assert path.read_bytes() == b"data"


def test_the_mode_is_kept(file):
    file.chmod(0o750)
    replace_file(file, b"after")
    assert file.stat().st_mode & 0o777 == 0o750


def test_the_time_of_modification_moves_on(file):
    os.utime(file, (0, 0))
    replace_file(file, b"after")
    assert file.stat().st_mtime > 0


def test_a_failed_write_leaves_everything_as_it_was(file):
    with pytest.raises(TypeError):
        replace_file(file, "not bytes")
    assert file.read_bytes() == b"before"
    assert list(file.parent.iterdir()) == [file]


def test_a_read_only_file_is_not_replaced(file, monkeypatch):
    # A mode would not stop root.
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    with pytest.raises(PermissionError):
        replace_file(file, b"after")
