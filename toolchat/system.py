"""Everything that differs between operating systems."""

import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

CAN_SANDBOX = sys.platform == "linux"
DEFAULT_EDITOR = "notepad" if sys.platform == "win32" else "vi"
_PR_SET_CHILD_SUBREAPER = 36


def python_module(name: str) -> list[str]:
    """The command that runs one of our modules. -P keeps the workspace's files off the import path."""
    return [sys.executable, "-P", "-m", name]


def adopt_orphans() -> None:
    """Keep daemonised descendants below this process, where `kill_tree` finds them."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_tree(pid: int) -> None:
    """End a process that leads its own session, and all that it started."""
    import psutil

    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def copy_ownership(source: Path, target: Path) -> None:
    if sys.platform != "win32":
        status = source.stat()
        with suppress(PermissionError):  # Only root may give a file away.
            os.chown(target, status.st_uid, status.st_gid)


def clipboard_command() -> list[str] | None:
    """A program that copies its input, for terminals that ignore the clipboard escape sequence."""
    if sys.platform == "darwin":
        return ["pbcopy"]
    for display, command in (("WAYLAND_DISPLAY", ["wl-copy"]), ("DISPLAY", ["xclip", "-sel", "clip"])):
        if os.environ.get(display) and shutil.which(command[0]):
            return command
    return None
