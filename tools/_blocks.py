"""Reads a file of any size as blocks of whole lines, in little memory."""

import codecs
import io
import os
from collections.abc import Iterator

MAX_LINE_CHARS = 1_000_000

_READ_BYTES = 64 * 1024
# Git looks this far for a zero byte.
_BINARY_TEST_BYTES = 8000
# The pieces of a longer line overlap, so that no ordinary match falls between them.
_OVERLAP_CHARS = 10_000
# A link or a pipe may have taken the file's place since the walk saw it.
_OPEN_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_LATIN_1_OF_ESCAPE = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
_Utf8Decoder = codecs.getincrementaldecoder("utf-8")


class BinaryFileError(Exception):
    """The file starts with a zero byte in it, as binary and UTF-16 files do."""


class Blocks:
    """Each block is UTF-8 with plain line endings. A byte that is not UTF-8 counts as Latin-1."""

    def __init__(self, path: str) -> None:
        self.is_utf8 = True
        self.has_split_line = False
        self._path = path

    def __iter__(self) -> Iterator[bytes]:
        descriptor = os.open(self._path, _OPEN_FLAGS)
        try:
            data = os.read(descriptor, _READ_BYTES)
            if data.find(b"\0", 0, _BINARY_TEST_BYTES) != -1:
                raise BinaryFileError
            data = data.removeprefix(codecs.BOM_UTF8)
            decoder = io.IncrementalNewlineDecoder(_Utf8Decoder("surrogateescape"), translate=True)
            unfinished = ""
            while following := os.read(descriptor, _READ_BYTES):
                text = unfinished + decoder.decode(data)
                data = following
                end = text.rfind("\n") + 1
                unfinished = text[end:]
                if end:
                    yield self._encode(text[:end])
                elif len(text) > MAX_LINE_CHARS:
                    self.has_split_line = True
                    unfinished = text[-_OVERLAP_CHARS:]
                    yield self._encode(text)
            yield self._encode(unfinished + decoder.decode(data, final=True))
        finally:
            os.close(descriptor)

    def _encode(self, text: str) -> bytes:
        try:
            return text.encode()
        except UnicodeEncodeError:
            self.is_utf8 = False
            return text.translate(_LATIN_1_OF_ESCAPE).encode()
