"""The jobs of a watcher, which runs this module once toolchat is gone."""

import json
import sys

from toolchat.sdk.host import processes
from toolchat.util.platform import kill_tree

GRACE_SECONDS = 1

_STDOUT = 1
_LOCAL_FLAGS = 3


def terminate_tree(pid: int) -> None:
    """Ask a process and all below it to end, and kill those that do not. This blocks."""
    processes.terminate([pid, *processes.find_descendants(pid)], GRACE_SECONDS)


def _restore_terminal(modes: list[int]) -> None:
    import termios

    attributes = termios.tcgetattr(_STDOUT)
    # The chat turns the signal keys off. If they are on, a shell has set the terminal up since.
    if not attributes[_LOCAL_FLAGS] & termios.ISIG:
        attributes[: len(modes)] = modes
        termios.tcsetattr(_STDOUT, termios.TCSANOW, attributes)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["kill", pid]:
            kill_tree(int(pid))
        case ["terminate", pid]:
            terminate_tree(int(pid))
        case ["restore", modes]:
            _restore_terminal(json.loads(modes))
