"""toolchat in a pseudo-terminal, with an emulated screen."""

import os
import sys
import time
from contextlib import suppress

import pexpect
import pyte


class _Screen(pyte.Screen):
    def select_graphic_rendition(self, *_, **__):
        pass

    def report_device_status(self, *_, **__):
        pass


class Terminal:
    def __init__(self, *arguments, size=(120, 40), cwd=None, program=(sys.executable, "-m", "toolchat")):
        self.output = b""
        self._screen = _Screen(*size)
        self._stream = pyte.ByteStream(self._screen)
        env = os.environ | {"TERM": "xterm-256color"}
        self.child = pexpect.spawn(program[0], [*program[1:], *arguments], env=env, cwd=cwd, dimensions=size[::-1])
        self.child.delaybeforesend = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)

    def read(self, seconds):
        with suppress(pexpect.TIMEOUT, pexpect.EOF):
            while data := self.child.read_nonblocking(1 << 20, seconds):
                self.output += data
                self._stream.feed(data)
                seconds = 0

    @property
    def text(self):
        rows = (self._screen.buffer[y] for y in range(self._screen.lines))
        return "\n".join("".join(row[x].data for x in range(self._screen.columns)) for row in rows)

    def see(self, text, seconds=30):
        deadline = time.monotonic() + seconds
        while text not in self.text:
            assert time.monotonic() < deadline, f"{text!r} never appeared on:\n{self.text}"
            self.read(0.05)

    def type(self, keys):
        self.child.send(keys.encode())
