"""Runs another's program, and sees to it that nothing of it outlives it, or toolchat.

A watcher could not find what such a program leaves behind when it exits. A keeper is its parent,
and on Linux inherits its orphans. The arguments are toolchat's process id and the command.
"""

import os
import signal
import sys
import threading
import time

from toolchat.sdk.host import processes

# A server whose input has closed has this long to exit by itself, and again after SIGTERM.
GRACE_SECONDS = 0.5
_POLL_SECONDS = 0.25


def main(toolchat: int, command: list[str]) -> int:
    processes.adopt_orphans()
    must_end = threading.Event()
    # Signals come to the whole group, and the keeper has to be the last to go.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: must_end.set())
    try:
        # Python ignores these two, which a child would inherit.
        defaults = [signal.SIGPIPE, signal.SIGXFSZ]
        child = os.posix_spawnp(command[0], command, os.environ, setsigdef=defaults)
    except OSError as error:
        print(error, file=sys.stderr)
        return 127
    # The pipes must close when the child closes them.
    os.close(sys.stdin.fileno())
    os.close(sys.stdout.fileno())

    threading.Thread(target=_end_when_due, args=(toolchat, must_end), daemon=True).start()
    status = _reap_until(child)
    _end_descendants()
    return status


def _end_when_due(toolchat: int, must_end: threading.Event) -> None:
    # Linux's parent-death signal is not used: it comes when the thread that spawned has ended.
    while os.getppid() == toolchat and not must_end.wait(_POLL_SECONDS):
        pass
    time.sleep(GRACE_SECONDS)
    _end_descendants()


def _reap_until(child: int) -> int:
    while True:
        pid, status = os.wait()
        if pid == child:
            return processes.as_shell_status(os.waitstatus_to_exitcode(status))


def _end_descendants() -> None:
    processes.terminate(processes.find_descendants(os.getpid()), GRACE_SECONDS)
    processes.kill_descendants(os.getpid())


if __name__ == "__main__":
    exit_status = main(int(sys.argv[1]), sys.argv[2:])
    if sys.platform != "linux":  # Orphans go to init there, and only their group leads to them.
        processes.kill_group(os.getpid())
    os._exit(exit_status)
