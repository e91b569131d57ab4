"""A socket that can still be read after its server has stopped listening."""

import socket
from collections.abc import Iterable
from typing import Any

import aiohttp


class _PatientSocket(socket.socket):
    """A server may answer 401 or 413 and close while a large request is still being sent.

    asyncio would give up at the failed write, with that answer unread. The next read finds the
    answer, or else the same failure.
    """

    def send(self, data: Any, flags: int = 0, /) -> int:
        try:
            return super().send(data, flags)
        except (BrokenPipeError, ConnectionResetError):
            return len(data)

    def sendmsg(self, buffers: Iterable[Any], *arguments: Any) -> int:
        buffers = list(buffers)
        try:
            return super().sendmsg(buffers, *arguments)
        except (BrokenPipeError, ConnectionResetError):
            return sum(map(len, buffers))


def open_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    family, kind, protocol, _, _ = address
    return _PatientSocket(family, kind, protocol)
