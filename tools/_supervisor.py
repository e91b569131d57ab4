"""Runs one command, and then ends all that the command started and nothing else.

This is a program of its own, with the command as its arguments. Whatever the command leaves behind
stays below it, apart from the other children of the host. It stops the command when its input is
closed, which also happens when the host dies.
"""

import os
import signal
import sys
from _thread import start_new_thread
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36


def supervise(words: list[str]) -> int:
    """Return the command's exit status, as a shell would give it."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    command = os.posix_spawnp(
        words[0],
        words,
        os.environ,
        file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)],
        setpgroup=0,  # Then `kill 0` in the command reaches only the command.
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these.
    )
    start_new_thread(_stop_when_input_closes, (command,))

    ended, status = os.wait()
    while ended != command:
        ended, status = os.wait()
    _kill(-command)
    _end_orphans()

    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def _stop_when_input_closes(command: int) -> None:
    os.read(0, 1)
    _kill(-command)
    _kill(command)


def _end_orphans() -> None:
    """The children of each that is killed become ours, so this goes on until there are none."""
    with suppress(ChildProcessError):
        while True:
            ended, _ = os.waitpid(-1, os.WNOHANG)
            if ended:
                continue
            killed = [child for child in _list_children() if _kill(child)]
            if not killed:  # What is left runs as another user.
                return
            for child in killed:
                os.waitpid(child, 0)


def _list_children() -> list[int]:
    from pathlib import Path  # This is not at the top: it is slow, and few commands get here.

    children = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # The process has just ended.
            after_name = (folder / "stat").read_bytes().rpartition(b")")[2]
            if int(after_name.split()[1]) == os.getpid():
                children.append(int(folder.name))
    return children


def _kill(target: int) -> bool:
    """Kill a process, or a group if the number is negative, and tell whether that worked."""
    try:
        os.kill(target, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        return False
    return True


if __name__ == "__main__":
    try:
        sys.exit(supervise(sys.argv[1:]))
    except OSError as error:
        sys.exit(f"the command could not start: {error}")
