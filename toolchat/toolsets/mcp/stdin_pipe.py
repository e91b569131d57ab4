"""A server's stdin that tells afterwards whether the server has read from it."""

import asyncio
import os
from contextlib import suppress

from anyio.abc import ByteSendStream

_PIPE_BYTES = 1 << 16


class StdinPipe(ByteSendStream):
    """This holds the reading end too, so what a dead server has not read stays in the pipe."""

    def __init__(self, reading_end: int, writer: asyncio.WriteTransport) -> None:
        self.reading_end = reading_end
        self._writer = writer
        self._sent_bytes = 0

    @classmethod
    async def open(cls) -> "StdinPipe":
        reading_end, writing_end = os.pipe()
        file = os.fdopen(writing_end, "wb", buffering=0)
        writer, _ = await asyncio.get_running_loop().connect_write_pipe(asyncio.Protocol, file)
        return cls(reading_end, writer)

    async def send(self, item: bytes) -> None:
        if not self._writer.is_closing():
            self._sent_bytes += len(item)
            self._writer.write(item)

    async def aclose(self) -> None:
        self._writer.close()

    def release(self) -> bool:
        """Close both ends once the server has gone, and tell whether it had read anything."""
        self._writer.close()
        os.set_blocking(self.reading_end, False)
        unread = b""
        with suppress(BlockingIOError):
            unread = os.read(self.reading_end, _PIPE_BYTES)
        os.close(self.reading_end)
        return len(unread) < self._sent_bytes
