import os

import pytest

from toolchat.util.file_cache import SETTLING_SECONDS, FileCache


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "file"
    path.write_text("one")
    return path


@pytest.fixture
def reads():
    return []


def make_cache(file, reads, *, age):
    """By this cache's clock, the file was changed `age` seconds ago."""

    def read(path):
        reads.append(path)
        return path.read_text()

    return FileCache(read, clock=lambda: file.stat().st_ctime + age)


@pytest.mark.parametrize(("age", "count"), [(SETTLING_SECONDS + 1, 1), (SETTLING_SECONDS - 1, 2)])
def test_a_file_is_remembered_only_once_it_has_settled(file, reads, age, count):
    cache = make_cache(file, reads, age=age)

    assert [cache.get(file), cache.get(file)] == ["one", "one"]
    assert len(reads) == count


def test_an_old_mtime_does_not_make_a_fresh_file_settled(file, reads):
    os.utime(file, (0, 0))
    cache = make_cache(file, reads, age=0)

    cache.get(file)
    cache.get(file)

    assert len(reads) == 2


def test_an_edit_of_the_same_size_with_its_mtime_set_back_is_noticed(file, reads):
    cache = make_cache(file, reads, age=60)
    cache.get(file)
    before = file.stat()

    while file.stat().st_ctime_ns == before.st_ctime_ns:  # The file system's clock is coarse.
        file.write_text("two")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert cache.get(file) == "two"


def test_a_link_that_leads_to_another_file_is_noticed(tmp_path, file, reads):
    (tmp_path / "other").write_text("two")
    link = tmp_path / "link"
    link.symlink_to(file)
    cache = make_cache(file, reads, age=60)
    cache.get(link)

    link.unlink()
    link.symlink_to("other")

    assert cache.get(link) == "two"


def test_a_file_that_is_gone_is_not_remembered(file, reads):
    cache = make_cache(file, reads, age=60)
    cache.get(file)

    file.unlink()

    with pytest.raises(FileNotFoundError):
        cache.get(file)
