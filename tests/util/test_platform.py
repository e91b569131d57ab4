import os
import subprocess
import sys
import threading
import time

import psutil
import pytest

from tests.support.environment import write_file
from tests.support.waiting import until
from toolchat.util.platform import (
    kill_tree,
    python_module_command,
    read_thread_times,
    require_supported_system,
)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_workspaces_file_cannot_pose_as_one_of_our_modules(tmp_path):
    write_file(tmp_path / "platform.py", "open('ran', 'w')")

    subprocess.run(python_module_command("platform"), cwd=tmp_path, check=True)

    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("system", ["win32", "cygwin"])
@pytest.mark.parametrize("arguments", [[], ["run", "--", "--help"]])
def test_windows_is_sent_to_wsl(monkeypatch, system, arguments):
    monkeypatch.setattr(sys, "platform", system)

    with pytest.raises(SystemExit, match="inside WSL"):
        require_supported_system(arguments)


@pytest.mark.parametrize(("system", "arguments"), [("win32", ["--version"]), ("darwin", [])])
def test_the_version_on_windows_and_all_on_macos_go_on(monkeypatch, system, arguments):
    monkeypatch.setattr(sys, "platform", system)

    assert require_supported_system(arguments) is None


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells them.")
def test_a_threads_time_is_the_one_that_it_counts_itself():
    times = read_thread_times(os.getpid())

    assert times[threading.get_native_id()] == pytest.approx(time.thread_time(), abs=0.1)


async def test_a_tree_ends_with_a_child_that_has_left_its_group():
    command = ["bash", "-c", "setsid bash -c 'echo $$; exec sleep 600' & wait"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as leader:
        child = psutil.Process(int(leader.stdout.readline()))

        kill_tree(leader.pid)

    await until(lambda: has_ended(child))
