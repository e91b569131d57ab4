import subprocess

import psutil

from tests.support.environment import write_file
from tests.support.waiting import until
from toolchat.util.platform import kill_tree, python_module_command


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_workspaces_file_cannot_pose_as_one_of_our_modules(tmp_path):
    write_file(tmp_path / "platform.py", "open('ran', 'w')")

    subprocess.run(python_module_command("platform"), cwd=tmp_path, check=True)

    assert not (tmp_path / "ran").exists()


async def test_a_tree_ends_with_a_child_that_has_left_its_group():
    command = ["bash", "-c", "setsid bash -c 'echo $$; exec sleep 600' & wait"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as leader:
        child = psutil.Process(int(leader.stdout.readline()))

        kill_tree(leader.pid)

    await until(lambda: has_ended(child))
