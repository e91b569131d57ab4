"""Sends what a plugin prints to the call that printed it, also from that call's threads."""

import io
import os
import sys
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

from toolchat.sdk.host.caller import current_caller, find_caller, lend_caller
from toolchat.sdk.host.hooks import after_import
from toolchat.sdk.printed import mark_output

_STDOUT = 1
_STDERR = 2


def capture_output() -> None:
    # A plugin may point the standard descriptors at a file, which must not get our marks.
    pipe = os.dup(_STDERR)
    sys.stdout = _open_text(_MarkingWriter(pipe, _STDOUT, "<stdout>"))
    sys.stderr = _open_text(_MarkingWriter(pipe, _STDERR, "<stderr>"))
    # A child that is written in Python would hold its output back until it ends.
    os.environ.setdefault("PYTHONUNBUFFERED", "1")
    _follow_threads()
    after_import("concurrent.futures.thread", _follow_executors)


def _open_text(writer: Any) -> io.TextIOWrapper:
    return io.TextIOWrapper(writer, "utf-8", "backslashreplace", write_through=True)


class _MarkingWriter(io.RawIOBase):
    mode = "wb"

    def __init__(self, pipe: int, descriptor: int, name: str) -> None:
        self.name = name
        self._pipe = pipe
        self._descriptor = descriptor

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        """Stay open, although a wrapper that a plugin has put around this is dropped."""

    def write(self, data: Any) -> int:
        written = bytes(data)
        caller = find_caller()
        if caller is None:
            os.write(self._pipe, written)
        else:
            for piece in mark_output(caller.request_id, written):
                os.write(self._pipe, piece)
        return len(written)


def _follow_threads() -> None:
    start = threading.Thread.start

    @wraps(start)
    def start_for_caller(self: threading.Thread) -> None:
        lend_caller(self)
        start(self)

    threading.Thread.start = start_for_caller  # type: ignore[method-assign]


def _follow_executors() -> None:
    """A pool's threads outlive the call that started them, so each job names its own."""
    from concurrent.futures.thread import ThreadPoolExecutor

    submit: Callable[..., Any] = ThreadPoolExecutor.submit

    @wraps(submit)
    def submit_for_caller(self: Any, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        caller = find_caller()

        def run() -> Any:
            current_caller.set(caller)
            return job(*args, **kwargs)

        return submit(self, run)

    ThreadPoolExecutor.submit = submit_for_caller  # type: ignore[method-assign]
