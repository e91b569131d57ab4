"""Joins the HTTP chunks that have arrived together, before the client's parser sees them.

A model's server sends a chunk for each word, and httpcore2 passes each through five generators.
That costs more than all the rest of reading a reply. aiohttp would be as quick, but it takes 7 MB
more, and wakes the process for every packet of a slow reply.
"""

import re
import ssl
from typing import Any

import httpcore2
import httpx2

_HEAD = re.compile(rb"HTTP/1\.1 200[^\r\n]*+\r\n(?:[^\r\n]++\r\n)*+\r\n")
_CHUNKED = re.compile(rb"\r\ntransfer-encoding: *chunked\r\n", re.IGNORECASE)
_SIZE_LINE = re.compile(rb"([0-9A-Fa-f]{1,8})\r\n")
_UNFINISHED_SIZE_LINE = re.compile(rb"[0-9A-Fa-f]{0,8}\r?")
_CRLF = b"\r\n"


class ChunkJoiner:
    """Rewrites one response so that it has the same body in fewer chunks.

    From the first thing that is at all unusual, it changes nothing. So the client's own parser
    still judges every fault.
    """

    def __init__(self) -> None:
        self._has_begun = False
        self._is_joining = False
        self._held = b""
        # A chunk that has come only in part is passed on as it is. This much of it is missing.
        self._missing_bytes = 0

    def feed(self, data: bytes) -> bytes:
        """Return what can be passed on. Empty data is the end of the connection."""
        if not self._has_begun:
            return self._read_head(data)
        if not self._is_joining:
            return data
        if not data:
            self._is_joining = False
            return self._held

        rest_of_chunk = data[: self._missing_bytes]
        self._missing_bytes -= len(rest_of_chunk)
        return rest_of_chunk + self._join(self._held + data[len(rest_of_chunk) :])

    def _read_head(self, data: bytes) -> bytes:
        self._has_begun = True
        head = _HEAD.match(data)
        if head is None or not _CHUNKED.search(head[0]):
            return data
        self._is_joining = True
        return head[0] + self._join(data[head.end() :])

    def _join(self, data: bytes) -> bytes:
        """The data starts where a chunk does."""
        contents = []
        position = 0
        while size_line := _SIZE_LINE.match(data, position):
            start = size_line.end()
            end = start + int(size_line[1], 16)
            if end == start or not data.startswith(_CRLF, end):
                break
            contents.append(data[start:end])
            position = end + len(_CRLF)

        content = b"".join(contents)
        joined = b"%x\r\n%b\r\n" % (len(content), content) if content else b""
        return joined + self._take_rest(data[position:])

    def _take_rest(self, rest: bytes) -> bytes:
        """Read what follows the last whole chunk."""
        self._held = b""
        if _UNFINISHED_SIZE_LINE.fullmatch(rest):
            self._held = rest
            return b""

        size_line = _SIZE_LINE.match(rest)
        size = int(size_line[1], 16) if size_line else 0
        if size_line and size:
            self._missing_bytes = max(0, size_line.end() + size + len(_CRLF) - len(rest))
        self._is_joining = self._missing_bytes > 0
        return rest


class _JoiningStream(httpcore2.AsyncNetworkStream):
    def __init__(self, stream: httpcore2.AsyncNetworkStream) -> None:
        self._stream = stream
        self._joiner = ChunkJoiner()

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:  # noqa: ASYNC109
        while True:
            data = await self._stream.read(max_bytes, timeout)
            joined = self._joiner.feed(data)
            if joined or not data:
                return joined

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:  # noqa: ASYNC109
        # The client sends a whole request before it reads, so what comes next is a new response.
        self._joiner = ChunkJoiner()
        await self._stream.write(buffer, timeout)

    async def aclose(self) -> None:
        await self._stream.aclose()

    async def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,  # noqa: ASYNC109
    ) -> httpcore2.AsyncNetworkStream:
        return _JoiningStream(await self._stream.start_tls(ssl_context, server_hostname, timeout))

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


class _JoiningBackend(httpcore2.AsyncNetworkBackend):
    def __init__(self) -> None:
        self._backend = httpcore2.AnyIOBackend()

    async def connect_tcp(self, *args: Any, **options: Any) -> httpcore2.AsyncNetworkStream:
        return _JoiningStream(await self._backend.connect_tcp(*args, **options))


class JoiningTransport(httpx2.AsyncHTTPTransport):
    """httpx2's own transport, which gives a body in as few pieces as the network allows."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # httpcore2 documents this argument, but httpx2 does not pass it on.
        self._pool._network_backend = _JoiningBackend()  # noqa: SLF001
