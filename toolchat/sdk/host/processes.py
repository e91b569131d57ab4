"""Keeps hold of the processes that plugins start. A host has to do this without psutil."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Keep daemonised descendants below this process, where they can be found and killed."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_descendants() -> None:
    """End every process below this one, also those that have left its group."""
    if sys.platform == "win32":
        import subprocess

        # This ends the host as well, since Windows has no way to name only its descendants.
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(os.getpid())], capture_output=True)
    else:
        for pid in _find_descendants():
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)


def kill_own_group() -> None:
    """End this process, and what is left of the group that it leads."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)


def _find_descendants() -> list[int]:
    parents = _read_parents_from_proc() if sys.platform == "linux" else _read_parents_from_ps()
    children: dict[int, list[int]] = {}
    for pid, parent in parents.items():
        children.setdefault(parent, []).append(pid)

    descendants = []
    unvisited = [os.getpid()]
    while unvisited:
        found = children.pop(unvisited.pop(), [])
        descendants += found
        unvisited += found
    return descendants


def _read_parents_from_proc() -> dict[int, int]:
    parents = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # The process has just ended.
            # The line is "pid (name) state parent ...", and the name can hold anything.
            after_name = (folder / "stat").read_bytes().rpartition(b")")[2]
            parents[int(folder.name)] = int(after_name.split()[1])
    return parents


def _read_parents_from_ps() -> dict[int, int]:
    import subprocess

    parents = {}
    with suppress(OSError):
        listing = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True)
        for line in listing.stdout.splitlines():
            pid, parent = line.split()
            parents[int(pid)] = int(parent)
    return parents
