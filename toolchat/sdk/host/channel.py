"""The host's end of the pipes to toolchat."""

import io
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, cast

from toolchat.sdk.messages import Envelope, Failure, Message
from toolchat.sdk.protocol import MAX_MESSAGE_BYTES

_STDIN = 0
_STDOUT = 1
_STDERR = 2


class Channel:
    """Carries messages to and from toolchat. One thread receives, and any thread may send."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._sending = threading.Lock()
        self._owner = os.getpid()

    @classmethod
    def take_standard_streams(cls) -> "Channel":
        """Keep the real stdin and stdout away from plugins and their children.

        From now on they read nothing, and whatever they print goes to stderr at once.
        """
        incoming = os.fdopen(os.dup(_STDIN), "rb")
        outgoing = os.fdopen(os.dup(_STDOUT), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)
        os.dup2(_STDERR, _STDOUT)
        cast(io.TextIOWrapper, sys.stderr).reconfigure(write_through=True)
        sys.stdout = sys.stderr
        return cls(incoming, outgoing)

    @property
    def is_in_fork(self) -> bool:
        """A process that a plugin has forked has a copy of the channel, and must not use it."""
        return os.getpid() != self._owner

    def receive(self) -> Iterator[Envelope]:
        """Yield each message, until toolchat is gone."""
        return map(Envelope.decode, self._incoming)

    def send(self, request_id: int, message: Message) -> None:
        if self.is_in_fork:
            return
        line = _encode(request_id, message)
        # If toolchat is gone, the thread that receives ends the host, and its children first.
        with self._sending, suppress(BrokenPipeError):
            # This ends any line that a plugin has left unfinished in the pipe.
            self._outgoing.write(b"\n" + line)
            self._outgoing.flush()


def _encode(request_id: int, message: Message) -> bytes:
    """Write the message, or else a failure that says why it cannot be sent."""
    try:
        line = Envelope(request_id, message).encode()
    except (TypeError, ValueError, RecursionError) as error:
        problem = f"cannot be written as JSON ({error})"
    else:
        if len(line) <= MAX_MESSAGE_BYTES:
            return line
        problem = f"is over {MAX_MESSAGE_BYTES // 10**6} MB in all"
    return Envelope(
        request_id, Failure(f"the plugin's code ran, but its answer {problem}")
    ).encode()
