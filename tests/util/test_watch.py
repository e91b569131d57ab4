import asyncio
import threading

import pytest

from tests.support.environment import write_file
from tests.support.waiting import until
from toolchat.util.watch import watching


async def stays_unset(changed):
    """A slow machine can only hide a change here, and never make one up."""
    await asyncio.sleep(0.6)
    return not changed.is_set()


@pytest.fixture
def folder(tmp_path):
    write_file(tmp_path / "tools" / "a.py", "")
    write_file(tmp_path / "tools" / "pack" / "b.py", "")
    return tmp_path / "tools"


@pytest.mark.parametrize("name", ["a.py", "new.py", "pack/b.py"])
async def test_a_write_in_a_folder_or_its_subfolder_is_seen(folder, name):
    async with watching([folder]) as changed:
        (folder / name).write_text("changed")
        await until(changed.is_set)


async def test_a_file_that_is_replaced_is_seen(folder):
    async with watching([folder / "a.py"]) as changed:
        write_file(folder / "a.tmp", "changed").replace(folder / "a.py")
        await until(changed.is_set)


async def test_a_folder_that_is_moved_away_is_seen(folder):
    async with watching([folder]) as changed:
        folder.rename(folder.with_name("moved"))
        await until(changed.is_set)


async def test_the_first_step_towards_a_missing_place_is_seen(tmp_path):
    async with watching([tmp_path / "a" / "b" / "config.toml"]) as changed:
        (tmp_path / "a").mkdir()
        await until(changed.is_set)


@pytest.mark.parametrize("watched", ["tools", "tools/link.py"])
async def test_a_write_to_a_links_target_is_seen(folder, tmp_path, watched):
    target = write_file(tmp_path / "elsewhere" / "target.py", "")
    (folder / "link.py").symlink_to(target)

    async with watching([tmp_path / watched]) as changed:
        target.write_text("changed")
        await until(changed.is_set)


async def test_a_loop_of_links_does_not_stop_the_watch(folder):
    (folder / "loop").symlink_to(folder / "loop")

    async with watching([folder]) as changed:
        (folder / "a.py").write_text("changed")
        await until(changed.is_set)


@pytest.mark.parametrize("name", ["../beside.txt", "__pycache__/a.pyc"])
async def test_a_neighbour_and_bytecode_are_no_change(folder, name):
    async with watching([folder]) as changed:
        write_file(folder / name, "changed")
        assert await stays_unset(changed)


async def test_reading_is_no_change(folder):
    async with watching([folder]) as changed:
        (folder / "a.py").read_text()
        assert await stays_unset(changed)


async def test_a_link_that_is_led_elsewhere_is_seen(folder, tmp_path):
    link = tmp_path / "link.py"
    link.symlink_to(folder / "a.py")

    async with watching([link]) as changed:
        (tmp_path / "new").symlink_to(folder / "pack" / "b.py")
        (tmp_path / "new").replace(link)
        await until(changed.is_set)


async def test_a_cancelled_watch_leaves_no_thread(folder):
    has_started = asyncio.Event()

    async def wait_for_a_change():
        async with watching([folder]) as changed:
            has_started.set()
            await changed.wait()

    threads_before = set(threading.enumerate())
    waiting = asyncio.create_task(wait_for_a_change())
    await has_started.wait()
    started = set(threading.enumerate()) - threads_before
    [thread] = [each for each in started if each.name == "watch"]

    waiting.cancel()
    await asyncio.wait([waiting])

    await until(lambda: not thread.is_alive())
