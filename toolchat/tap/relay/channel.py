"""Carries messages over the socket pair between the engine and the relay's process."""

import asyncio
import pickle
import socket
import struct
from collections.abc import AsyncIterator

_LENGTH = struct.Struct("!Q")
_READ_BUFFER_BYTES = 1024 * 1024


class Channel:
    """Only toolchat holds either end, which is why pickle will do."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    @classmethod
    async def open(cls, end: socket.socket) -> "Channel":
        return cls(*await asyncio.open_connection(sock=end, limit=_READ_BUFFER_BYTES))

    @property
    def unsent_bytes(self) -> int:
        return self._writer.transport.get_write_buffer_size()

    def send(self, *messages: object) -> None:
        """This never waits. What is sent once the other side has gone is lost."""
        if not self._writer.is_closing():
            frame = pickle.dumps(messages, pickle.HIGHEST_PROTOCOL)
            self._writer.write(_LENGTH.pack(len(frame)))
            self._writer.write(frame)

    async def read(self) -> AsyncIterator[object]:
        """Yield each message until the other side has gone."""
        while True:
            try:
                (length,) = _LENGTH.unpack(await self._reader.readexactly(_LENGTH.size))
                messages = pickle.loads(await self._reader.readexactly(length))
            except (asyncio.IncompleteReadError, ConnectionError):
                return
            for message in messages:
                yield message

    async def close(self) -> None:
        """Send what is left, and then close."""
        self._writer.close()
        try:
            await self._writer.wait_closed()
        except ConnectionError:
            return  # The other side was quicker.
