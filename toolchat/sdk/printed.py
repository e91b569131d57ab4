"""Marks what a plugin prints with the number of the request that printed it.

It shares the host's stderr with what child processes write, so that all of it stays in order, and
nothing is lost in a crash.
"""

import re
from collections.abc import Iterator

# This much of the end of what a tool prints is kept.
MAX_PRINTED_CHARS = 20_000

_MARK = b"\0toolchat:"
_HEADER = re.compile(re.escape(_MARK) + rb"(\d{1,12}):(\d{1,3}):")
_MAX_HEADER_BYTES = len(_MARK) + 12 + 3 + 2
# On any system, a write of up to 512 bytes to a pipe is not mixed with another.
_MAX_PIECE_BYTES = 512 - _MAX_HEADER_BYTES


def mark_output(request_id: int, data: bytes) -> Iterator[bytes]:
    """Yield pieces, each of which is to be written in one go."""
    for start in range(0, len(data), _MAX_PIECE_BYTES):
        piece = data[start : start + _MAX_PIECE_BYTES]
        yield b"%s%d:%d:%s" % (_MARK, request_id, len(piece), piece)


class OutputParser:
    """Takes a host's stderr apart again, wherever the pipe has split it."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[tuple[int | None, bytearray]]:
        """Return each run of output with its request's number, which is None if it has no mark."""
        data = self._unfinished + data
        runs: list[tuple[int | None, bytearray]] = []

        def add(request_id: int | None, piece: bytes) -> None:
            if runs and runs[-1][0] == request_id:
                runs[-1][1].extend(piece)
            elif piece:
                runs.append((request_id, bytearray(piece)))

        position = 0
        while header := _HEADER.search(data, position):
            add(None, data[position : header.start()])
            end = header.end() + int(header[2])
            if end > len(data):
                self._unfinished = data[header.start() :]
                return runs
            add(int(header[1]), data[header.end() : end])
            position = end

        end = _find_unfinished_header(data, position)
        add(None, data[position:end])
        self._unfinished = data[end:]
        return runs


def _find_unfinished_header(data: bytes, position: int) -> int:
    start = data.rfind(_MARK[0], max(position, len(data) - _MAX_HEADER_BYTES))
    if start >= 0 and _MARK.startswith(data[start : start + len(_MARK)]):
        return start
    return len(data)
