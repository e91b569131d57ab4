"""A watched request's body, which goes on to the upstream while it is still coming in."""

import asyncio
from collections.abc import AsyncIterator, Callable

from aiohttp import web


class Upload:
    """The body is read apart from its sending, so it is recorded even if the server is down."""

    def __init__(
        self,
        request: web.Request,
        max_bytes: int,
        on_read: Callable[[bytes | None], None],
    ) -> None:
        """`on_read` gets the whole body, or None once that is larger than `max_bytes`."""
        self._content = request.content
        self._pieces: asyncio.Queue[bytes] = asyncio.Queue()
        self.reading = asyncio.create_task(self._read(max_bytes, on_read))

    async def stream(self) -> AsyncIterator[bytes]:
        while data := await self._pieces.get():
            yield data
        await asyncio.shield(self.reading)  # A body that broke off must not seem whole.
        # What is past the limit goes at the server's pace, and so takes no memory.
        async for data in self._content.iter_any():
            yield data

    async def _read(self, max_bytes: int, on_read: Callable[[bytes | None], None]) -> None:
        kept = []
        size = 0
        try:
            while size <= max_bytes and (data := await self._content.readany()):
                self._pieces.put_nowait(data)
                kept.append(data)
                size += len(data)
        finally:
            self._pieces.put_nowait(b"")
        await asyncio.sleep(0)  # The last piece goes on before the copy is made.
        on_read(b"".join(kept) if size <= max_bytes else None)
