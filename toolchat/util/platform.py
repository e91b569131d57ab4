"""What differs between operating systems, outside a plugin's host."""

import os
import shutil
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

CAN_SANDBOX = sys.platform == "linux"

_RUN_MODULE = (
    "import runpy, sys; sys.path.append(sys.argv.pop(1)); "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__')"
)


def python_module_command(name: str) -> list[str]:
    """Return the command that runs one of our modules."""
    # -P keeps the workspace's files off the import path.
    return [sys.executable, "-P", "-m", name]


def isolated_module_command(name: str) -> list[str]:
    """The same, for a module that needs no library and must start whatever its variables say."""
    return [sys.executable, "-I", "-S", "-c", _RUN_MODULE, str(Path(__file__).parents[2]), name]


def kept_command(command: list[str]) -> list[str]:
    """Put a command under a keeper. On Windows, the MCP library has a job object for that."""
    if sys.platform == "win32":
        return command
    return [*isolated_module_command("toolchat.util.lifetime.keeper"), str(os.getpid()), *command]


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


def read_thread_times(pid: int) -> dict[int, float]:
    """Return the CPU seconds of each thread by its native id, where the system tells them."""
    import psutil

    if sys.platform != "darwin":  # There, psutil gives positions in place of ids.
        with suppress(psutil.Error):
            threads = psutil.Process(pid).threads()
            return {thread.id: thread.user_time + thread.system_time for thread in threads}
    return {}


def clipboard_command(variables: Mapping[str, str]) -> list[str] | None:
    """Find a program that copies its input, for terminals that ignore the escape sequence."""
    if sys.platform == "darwin":
        return ["pbcopy"]
    if variables.get("WAYLAND_DISPLAY") and shutil.which("wl-copy"):
        return ["wl-copy"]
    if variables.get("DISPLAY") and shutil.which("xclip"):
        return ["xclip", "-sel", "clip"]
    return None
