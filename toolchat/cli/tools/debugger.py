"""pdb for `toolchat tools call`. It writes to stderr, so that stdout has the result alone."""

import asyncio
import os
import stat
import sys
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

from toolchat.cli.tools.live_output import LiveOutput
from toolchat.core.debugger import Pause
from toolchat.util.threads import start_daemon

_TERMINAL = "/dev/tty"


class StdinDebugger:
    """Reads commands from stdin, or from the terminal if the call's arguments took all of stdin."""

    def __init__(self, output: LiveOutput, mask: Callable[[str], str]) -> None:
        self._output = output
        self._mask = mask
        self._source = sys.stdin.fileno()
        self._has_read_a_line = False
        self._has_run_out = False
        self._reading: Future[str | None] | None = None

    async def ask(self, pause: Pause) -> str | None:
        if self._has_run_out:
            return None
        self._output.end_line()
        self._output.write(pause.output + pause.prompt)
        # A read cannot be cancelled, so one that was given up on serves the next question.
        self._reading = self._reading or start_daemon(self._read_command)
        command = await asyncio.wrap_future(self._reading)
        self._reading = None

        is_typed = os.isatty(self._source)
        if command is None and is_typed:
            return "EOF"  # This is Ctrl+D, by pdb's own name for it.
        if command is None:
            self._has_run_out = True
            self._output.write("\nThere are no more commands on stdin, so the call goes on.\n")
        elif is_typed:
            self._output.note_new_line()
        else:
            self._output.write(f"{self._mask(command)}\n")
        return command

    def leave(self) -> None:
        self._output.end_line()

    def _read_command(self) -> str | None:
        line = _read_line(self._source)
        if not line and not self._has_read_a_line and _may_use_terminal(self._source):
            with suppress(OSError):
                self._source = os.open(_TERMINAL, os.O_RDONLY)
                line = _read_line(self._source)
        self._has_read_a_line = True
        return line.decode("utf-8-sig", "replace").rstrip("\r\n") if line else None


def _may_use_terminal(descriptor: int) -> bool:
    """`< /dev/null` says that nothing is to be asked, and a hidden prompt would seem to hang."""
    return not stat.S_ISCHR(os.fstat(descriptor).st_mode) and sys.stderr.isatty()


def _read_line(descriptor: int) -> bytes:
    """Read byte by byte, so that what follows is left for whoever shares the input."""
    line = bytearray()
    with suppress(OSError):  # An input that cannot be read has no commands.
        while not line.endswith(b"\n") and (byte := os.read(descriptor, 1)):
            line += byte
    return bytes(line)
