"""Finds and ends the processes below another. A host and a keeper have to do without psutil."""

import os
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
_POLL_SECONDS = 0.05


def adopt_orphans() -> None:
    """Keep daemonised descendants below this process, where they can be found and killed."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_descendants(ancestor: int) -> None:
    """End every process below this one, also those that have left its group."""
    # A process can start another between the listing and the kill.
    killed: set[int] = set()
    while found := set(find_descendants(ancestor)) - killed:
        send_signal(found, signal.SIGKILL)
        killed |= found


def kill_group(leader: int) -> None:
    """End what is left of the group that a process leads, if it leads one."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def terminate(pids: list[int], grace_seconds: float) -> None:
    """Ask processes to end, and kill those that have not in time. This blocks."""
    send_signal(pids, signal.SIGTERM)
    deadline = time.monotonic() + grace_seconds
    living = set(pids)
    while living and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        living &= _read_parents().keys()
    send_signal(living, signal.SIGKILL)


def send_signal(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def as_shell_status(return_code: int) -> int:
    """A shell reports a signal as 128 more than its number."""
    return return_code if return_code >= 0 else 128 - return_code


def find_descendants(ancestor: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid, parent in _read_parents().items():
        children.setdefault(parent, []).append(pid)

    descendants = []
    unvisited = [ancestor]
    while unvisited:
        found = children.pop(unvisited.pop(), [])
        descendants += found
        unvisited += found
    return descendants


def _read_parents() -> dict[int, int]:
    """Map each process to its parent. Those that have ended and wait to be reaped are left out."""
    if sys.platform == "linux":
        return _read_parents_from_proc()
    return _read_parents_from_ps()


def _read_parents_from_proc() -> dict[int, int]:
    parents = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # The process has just ended.
            # The line is "pid (name) state parent ...", and the name can hold anything.
            fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            # A process whose first thread has ended shows as a zombie while the others run.
            has_ended = fields[0] == b"Z" and int(fields[17]) <= 1
            if not has_ended:
                parents[int(folder.name)] = int(fields[1])
    return parents


def _read_parents_from_ps() -> dict[int, int]:
    import subprocess

    parents = {}
    command = ["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "state="]
    with suppress(OSError), subprocess.Popen(command, stdout=subprocess.PIPE) as ps:
        for line in ps.communicate()[0].splitlines():
            pid, parent, state = line.split()
            if int(pid) != ps.pid and not state.startswith(b"Z"):
                parents[int(pid)] = int(parent)
    return parents
