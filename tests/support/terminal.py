"""toolchat in a pseudo-terminal, with an emulated screen."""

import sys
import time
from contextlib import suppress

import pexpect
import pyte

from tests.support.waiting import PATIENCE_SECONDS

_READ_BYTES = 1 << 20
_CTRL_Q = "\x11"


class _Screen(pyte.Screen):
    """Ignores colours and status queries, some of which pyte cannot parse."""

    def select_graphic_rendition(self, *_, **__):
        pass

    def report_device_status(self, *_, **__):
        pass


class Terminal:
    """Runs toolchat in a world's folder, with its variables, until the `with` block ends.

    That end is a kill, and the screen is ahead of the store. Call `quit` before reading the store.
    """

    def __init__(
        self,
        world,
        *arguments,
        size=(120, 40),
        program=(sys.executable, "-m", "toolchat"),
    ):
        columns, rows = size
        self.output = b""
        self._screen = _Screen(columns, rows)
        self._stream = pyte.ByteStream(self._screen)
        command, *words = map(str, [*program, *arguments])
        self.child = pexpect.spawn(
            command,
            words,
            env=world.variables | {"TERM": "xterm-256color"},
            cwd=world.folder,
            dimensions=(rows, columns),
        )
        self.child.delaybeforesend = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)

    def read(self, seconds):
        """Wait this long for output, and then take all that there is."""
        with suppress(pexpect.TIMEOUT, pexpect.EOF):
            while True:
                data = self.child.read_nonblocking(_READ_BYTES, seconds)
                self.output += data
                self._stream.feed(data)
                seconds = 0

    @property
    def text(self):
        lines = []
        for y in range(self._screen.lines):
            row = self._screen.buffer[y]
            lines.append("".join(row[x].data for x in range(self._screen.columns)))
        return "\n".join(lines)

    def see(self, text, seconds=PATIENCE_SECONDS):
        deadline = time.monotonic() + seconds
        while text not in self.text:
            assert time.monotonic() < deadline, f"{text!r} never appeared on:\n{self.text}"
            self.read(0.05)

    def erase(self):
        """Blank the screen behind toolchat's back, as another program could."""
        self._screen.erase_in_display(2)

    def type(self, keys):
        self.child.send(keys.encode())

    def quit(self):
        self.type(_CTRL_Q)
        assert self.wait_for_exit() == 0

    def wait_for_exit(self):
        """Return the exit status, once all the output has been read."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.child.isalive():
            assert time.monotonic() < deadline, f"toolchat did not exit from:\n{self.text}"
            self.read(0.05)
        self.read(0)
        return self.child.exitstatus
