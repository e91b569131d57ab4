"""The standard streams, which may be closed, full, or open with nothing coming."""

import io
import os
import select
import sys
from contextlib import suppress

from toolchat.cli.output import print_error
from toolchat.core.errors import ConfigError

MAX_PIPED_BYTES = 4_000_000
QUIET_WAIT_SECONDS = 1

_READ_BYTES = 65536
_WAITING = (
    "Waiting for input on stdin. "
    "If none is meant to come, press Ctrl+C and run the command again with < /dev/null."
)


def prepare_streams() -> None:
    # The next file to be opened would take the number of a closed stream, and get its output.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode))
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack the model's script.
        sys.stdout.reconfigure(errors="backslashreplace")


def discard_unwritable_output() -> None:
    """Otherwise Python's last flush would print the error again, and change the exit status."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def read_piped_text() -> str:
    """Read stdin to its end, unless it is a terminal. Raise ConfigError if it is not text."""
    return "" if sys.stdin.isatty() else read_stdin()


def read_stdin() -> str:
    """Read stdin to its end. Raise ConfigError if it is not text."""
    try:
        data = _read_to_end(sys.stdin.fileno())
    except OSError as error:
        raise ConfigError(
            f"stdin cannot be read ({error.strerror}). To give no input, add < /dev/null."
        ) from None
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError("The piped input is not UTF-8 text. Convert it first.") from None


def _read_to_end(descriptor: int) -> bytearray:
    data = bytearray()
    has_explained = os.isatty(descriptor)  # Whoever types needs no explanation.
    while len(data) <= MAX_PIPED_BYTES:
        if not wait_for_input(descriptor, None if has_explained else QUIET_WAIT_SECONDS):
            has_explained = True
            with suppress(OSError):
                print_error(_WAITING)
            continue
        piece = os.read(descriptor, _READ_BYTES)
        if not piece:
            return data
        data += piece
    raise ConfigError(
        f"The piped input is past the limit of {MAX_PIPED_BYTES // 10**6} MB. Send a part of it."
    )


def wait_for_input(descriptor: int, seconds: float | None) -> bool:
    readable, _, _ = select.select([descriptor], [], [], seconds)
    return bool(readable)
