"""Looks at the start of stdin without taking it from whoever else may be reading it."""

import codecs
import os
import stat
import sys
import time

from toolchat.cli.streams import wait_for_input

_PEEK_BYTES = 4096
_RETRY_SECONDS = 0.05


def peek_at_stdin(seconds: float) -> bytes | None:
    """Return the start of stdin, past a BOM and white space, or None if it cannot be looked at.

    The start is empty for a terminal, and for input that has ended or is not open for reading.
    TimeoutError is raised if nothing but white space comes in time.
    """
    if sys.stdin.isatty():
        return b""
    descriptor = sys.stdin.fileno()
    deadline = time.monotonic() + seconds
    while wait_for_input(descriptor, seconds):
        try:
            data = _peek(descriptor)
        except OSError:  # As under nohup, which leaves stdin open only for writing.
            return b""
        if not data:
            return data
        start = data.removeprefix(codecs.BOM_UTF8).lstrip()
        if start:
            return start
        if time.monotonic() > deadline:
            break
        time.sleep(_RETRY_SECONDS)
    raise TimeoutError


def _peek(descriptor: int) -> bytes | None:
    mode = os.fstat(descriptor).st_mode
    if stat.S_ISFIFO(mode):
        return _peek_into_pipe(descriptor)
    if stat.S_ISSOCK(mode):  # Node gives its children these in place of pipes.
        import socket

        with socket.socket(fileno=os.dup(descriptor)) as connection:
            return connection.recv(_PEEK_BYTES, socket.MSG_PEEK)
    return os.pread(descriptor, _PEEK_BYTES, os.lseek(descriptor, 0, os.SEEK_CUR))


def _peek_into_pipe(descriptor: int) -> bytes | None:
    """Only Linux has tee(2), which copies from one pipe to another and consumes nothing."""
    if sys.platform != "linux":
        return None
    import ctypes

    reading_end, writing_end = os.pipe()
    try:
        size = ctypes.c_size_t(_PEEK_BYTES)
        copied = ctypes.CDLL(None).tee(descriptor, writing_end, size, 0)
        if copied < 0:  # Some sandboxes lack the call.
            return None
        return os.read(reading_end, copied)
    finally:
        os.close(reading_end)
        os.close(writing_end)
