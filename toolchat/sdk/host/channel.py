"""The host's end of the pipes to toolchat."""

import io
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, cast

from toolchat.sdk.protocol import Envelope, Message

_STDIN = 0
_STDOUT = 1
_STDERR = 2


class Channel:
    """Carries messages to and from toolchat. One thread receives, and any thread may send."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._sending = threading.Lock()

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

    def receive(self) -> Iterator[Envelope]:
        """Yield each message, until toolchat is gone."""
        return map(Envelope.decode, self._incoming)

    def send(self, request_id: int, message: Message) -> None:
        line = Envelope(request_id, message).encode()
        # If toolchat is gone, the thread that receives ends the host, and its children first.
        with self._sending, suppress(BrokenPipeError):
            self._outgoing.write(line)
            self._outgoing.flush()
