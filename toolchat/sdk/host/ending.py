"""Ends a host as Python would end a program, but without waiting for threads or children."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from toolchat.sdk.host.processes import kill_descendants
from toolchat.sdk.messages import HANDLER_FAILED_STATUS

_BUFFERING_TYPES = frozenset([io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom])


def end_host() -> NoReturn:
    """Run the exit handlers, write out what is buffered, end all children, and exit."""
    failures: list[bool] = []

    def noting(hook: Callable[..., object]) -> Callable[..., None]:
        def note_failure(*arguments: object) -> None:
            failures.append(True)
            hook(*arguments)

        return note_failure

    try:
        # atexit reports a handler's exception to the first, and `weakref.finalize` to the second.
        sys.unraisablehook = noting(sys.unraisablehook)
        sys.excepthook = noting(sys.excepthook)
        _run_exit_handlers()
        _flush_files()
    finally:
        kill_descendants(os.getpid())
        os._exit(HANDLER_FAILED_STATUS if failures else 0)


def _run_exit_handlers() -> None:
    # The handler of multiprocessing removes semaphores and folders, but waits for every child.
    clean_up = getattr(sys.modules.get("multiprocessing.util"), "_exit_function", None)
    if clean_up is not None:
        atexit.unregister(clean_up)

    atexit._run_exitfuncs()  # noqa: SLF001 (Python offers no other way.)

    if clean_up is not None:
        for child in sys.modules["multiprocessing"].active_children():
            child.kill()
        clean_up()


def _flush_files() -> None:
    """Python does this for a file that was left open when it frees it, which a host never does."""
    files = [each for each in gc.get_objects() if type(each) in _BUFFERING_TYPES]
    for file in filter(None, [*files, sys.__stdout__]):
        try:
            file.flush()
        except (ValueError, BrokenPipeError):
            pass  # It is closed, or its reader has gone.
        except OSError as error:
            print(f"{file!r} could not be written: {error}", file=sys.stderr)
