"""Finds a host's messages in its pipe, to which a plugin can write anything."""

from toolchat.sdk.messages import Envelope, Failure
from toolchat.sdk.protocol import MAX_MESSAGE_BYTES, ProtocolError

MAX_STRAY_LINES = 1000


class FloodError(Exception):
    """The pipe carries so much else that the host has to go."""


class MessageReader:
    def __init__(self) -> None:
        self._unfinished_line = bytearray()
        self._stray_lines = 0

    def feed(self, data: bytes) -> list[Envelope]:
        """Return the messages that are now whole. A malformed one fails only its own request."""
        self._unfinished_line += data
        lines = []
        if b"\n" in data:
            *lines, self._unfinished_line = self._unfinished_line.split(b"\n")
        if len(self._unfinished_line) > MAX_MESSAGE_BYTES:
            self._unfinished_line.clear()
            raise FloodError(f"a message of over {MAX_MESSAGE_BYTES // 10**6} MB")

        envelopes = []
        for line in filter(None, lines):
            try:
                envelopes.append(Envelope.decode(line))
            except ProtocolError as error:
                if error.request_id is None:
                    self._count_stray_line()
                else:
                    failure = Failure(f"the plugin sent a malformed message ({error})")
                    envelopes.append(Envelope(error.request_id, failure))
        return envelopes

    def _count_stray_line(self) -> None:
        self._stray_lines += 1
        if self._stray_lines > MAX_STRAY_LINES:
            raise FloodError(f"over {MAX_STRAY_LINES:,} lines that were not messages")
