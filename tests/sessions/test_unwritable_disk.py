"""Past sessions can be read from a disk that is full or read-only. These are real mounts."""

import shutil
import subprocess
import sys

import pytest

from tests.sessions.scripts import WORKSPACE, ignore, make_call, send_request, store_turn
from tests.support.server import answer
from tests.support.terminal import Terminal
from toolchat.core import events as ev

ESCAPE = "\x1b"
F2 = "\x1bOQ"
F3 = "\x1bOR"
F5 = "\x1b[15~"

IN_A_NAMESPACE = ["unshare", "--map-root-user", "--mount"]
MOUNT = 'mount -t tmpfs -o size=2m,mode=700 none "$DATA" && cp -r "$COPY"/. "$DATA"'
SPOIL = {
    "full": '{ cat /dev/zero > "$DATA/filler" 2> /dev/null; true; }',
    "read-only": 'mount -o remount,ro "$DATA"',
}
FILES = {
    "closed": [""],
    "killed": ["", "-wal", "-shm"],
    "log without its index": ["", "-wal"],
}


@pytest.fixture(scope="module", autouse=True)
def require_mounts(tmp_path_factory):
    command = [*IN_A_NAMESPACE, "mount", "-t", "tmpfs", "none", tmp_path_factory.mktemp("mount")]
    if not shutil.which("unshare") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("This user cannot make a mount namespace.")


@pytest.fixture
def copy(tmp_path):
    """The files in this folder are put on the disk."""
    folder = tmp_path / "copy"
    folder.mkdir()
    return folder


async def store_killed_session(library, copy, state):
    await store_turn(library, "an older one")
    log = library.new_log(WORKSPACE, ignore)
    log.emit(ev.TurnStarted("the latest words"))
    send_request(log)
    log.emit(ev.ReplyEnded(calls=[make_call(1)]))
    await log.close()
    if state == "closed":
        await library.close()
    for suffix in FILES[state]:
        shutil.copy(f"{library.path}{suffix}", copy)
    shutil.copytree(library.path.with_name("locks"), copy / "locks")
    return log.id


def shell_on(disk, world, copy):
    """Return a command that mounts the disk as the data folder, and then runs its arguments."""
    world.variables |= {"DATA": str(world.folders.data), "COPY": str(copy)}
    world.variables["PYTHON"] = sys.executable
    return [*IN_A_NAMESPACE, "sh", "-c", f'{MOUNT} && {SPOIL[disk]} && exec "$@"', "sh"]


def run_on(disk, world, copy, script):
    prelude = 'toolchat() { "$PYTHON" -m toolchat "$@"; }'
    done = subprocess.run(
        [*shell_on(disk, world, copy), "sh", "-c", f"{prelude}; {script}"],
        cwd=world.folder,
        env=world.variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert "Traceback" not in done.stderr
    assert "internal error" not in done.stderr
    return done


@pytest.mark.parametrize("state", FILES)
@pytest.mark.parametrize("disk", SPOIL)
async def test_sessions_can_be_searched_and_shown(world, library, copy, disk, state):
    session_id = await store_killed_session(library, copy, state)

    script = f"toolchat sessions search latest && toolchat sessions show {session_id}"
    done = run_on(disk, world, copy, script)

    assert done.returncode == 0, done.stderr
    assert done.stdout.count("the latest words") == 3
    assert "This turn was interrupted." in done.stdout


@pytest.mark.parametrize("disk", SPOIL)
async def test_a_turn_says_that_it_is_not_saved(world, library, copy, disk):
    await store_killed_session(library, copy, "closed")
    world.server.play(answer("ok"))

    done = run_on(disk, world, copy, f"toolchat run hi --no-builtin {' '.join(world.on_mock)}")

    assert done.returncode == 1
    assert "could not be saved" in done.stderr
    assert "free space and access" in done.stderr


async def test_an_export_that_does_not_fit_leaves_no_file(world, library, copy):
    await library.open()
    write = (
        "import os, pathlib; from toolchat.sessions.export import write_new_file\n"
        "try: write_new_file(pathlib.Path(os.environ['DATA'], 'a.md'), 'text')\n"
        "except Exception as error: print(error)"
    )

    done = run_on("full", world, copy, f'"$PYTHON" -c "{write}"; ls "$DATA"')

    assert done.stdout.endswith("a.md could not be written: No space left on device.\nfiller\n")


@pytest.mark.parametrize("disk", SPOIL)
async def test_the_chat_browses_inspects_and_replays(world, library, copy, disk):
    await store_killed_session(library, copy, "log without its index")
    program = [*shell_on(disk, world, copy), sys.executable, "-m", "toolchat"]

    with Terminal(world, "--no-builtin", *world.on_mock, program=program) as terminal:
        terminal.see("Ask for something")
        terminal.type("/sessions\r")
        terminal.see("No sessions yet.")
        terminal.type(F3)
        terminal.see("This turn was interrupted.")
        terminal.type(F2)
        terminal.see("1 request")
        terminal.type(ESCAPE)
        terminal.see("2 sessions")
        terminal.type(F5)
        terminal.see("ended")
        terminal.quit()


async def test_reading_from_a_full_disk_leaves_the_log_whole(world, library, copy):
    await store_killed_session(library, copy, "log without its index")

    script = 'toolchat sessions list && cmp "$DATA"/*-wal "$COPY"/*-wal'
    done = run_on("full", world, copy, script)

    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("disk", SPOIL)
async def test_a_deletion_that_cannot_be_written_is_refused(world, library, copy, disk):
    session_id = await store_killed_session(library, copy, "closed")

    script = f"toolchat sessions delete {session_id} || toolchat sessions list"
    done = run_on(disk, world, copy, script)

    assert "free space and access" in done.stderr
    assert session_id in done.stdout
