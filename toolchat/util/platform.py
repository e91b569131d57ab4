"""What differs between operating systems, outside a plugin's host."""

import os
import shutil
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

CAN_SANDBOX = sys.platform == "linux"

_WINDOWS_PLATFORMS = ("win32", "cygwin", "msys")
_NEEDS_WSL = (
    "toolchat: On Windows, install and run toolchat inside WSL (wsl --install), since only "
    "--help, --version and the plugin API work outside it."
)

# These are places in a thread's `stat` file, counted from the field after its name.
_USER_TICKS = 11
_SYSTEM_TICKS = 12

# An empty module stands in for our package, whose own imports would cost each keeper megabytes.
_RUN_MODULE = (
    "import runpy, sys; "
    "package = sys.modules['toolchat'] = type(sys)('toolchat'); "
    "package.__path__ = [sys.argv.pop(1)]; "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__')"
)


def require_supported_system(arguments: Sequence[str]) -> None:
    """Exit on Windows, where neither the rules on paths nor the ending of children would hold."""
    only_tells = list(arguments) in (["--help"], ["-h"], ["--version"])
    if sys.platform in _WINDOWS_PLATFORMS and not only_tells:
        sys.exit(_NEEDS_WSL)


def python_module_command(name: str) -> list[str]:
    """Return the command that runs one of our modules."""
    # -P keeps the workspace's files off the import path.
    return [sys.executable, "-P", "-m", name]


def isolated_module_command(name: str) -> list[str]:
    """The same, for a module that needs no library and must start whatever its variables say."""
    return [sys.executable, "-I", "-S", "-c", _RUN_MODULE, str(Path(__file__).parents[1]), name]


def kept_command(command: list[str]) -> list[str]:
    """Put a command under a keeper, which ends all that it has started when toolchat ends."""
    return [*isolated_module_command("toolchat.util.lifetime.keeper"), str(os.getpid()), *command]


def kill_tree(pid: int) -> None:
    """End a process that leads its own session, and all that it started. This blocks."""
    from toolchat.sdk.host import processes

    # It is stopped first and killed last, so that it starts no more and keeps its orphans.
    processes.send_signal([pid], signal.SIGSTOP)
    processes.kill_descendants(pid)
    processes.kill_group(pid)


def read_thread_times(pid: int) -> dict[int, float]:
    """Return the CPU seconds of each thread by its native id. Only Linux tells them."""
    times = {}
    with suppress(OSError):
        for folder in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError, IndexError):  # The thread has just ended.
                # The line is "id (name) state ...", and the name can hold anything.
                fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
                ticks = int(fields[_USER_TICKS]) + int(fields[_SYSTEM_TICKS])
                times[int(folder.name)] = ticks / os.sysconf("SC_CLK_TCK")
    return times


def clipboard_command(variables: Mapping[str, str]) -> list[str] | None:
    """Find a program that copies its input, for terminals that ignore the escape sequence."""
    if sys.platform == "darwin":
        return ["pbcopy"]
    if variables.get("WAYLAND_DISPLAY") and shutil.which("wl-copy"):
        return ["wl-copy"]
    if variables.get("DISPLAY") and shutil.which("xclip"):
        return ["xclip", "-sel", "clip"]
    return None
