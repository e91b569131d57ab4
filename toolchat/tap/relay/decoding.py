"""Undoes a body's Content-Encoding, piece by piece, and never past a stated size."""

import sys
import zlib
from collections.abc import Callable
from typing import Protocol

from toolchat.tap.flow import FlowError
from toolchat.tap.relay.messages import Limits
from toolchat.util.text import one_line

_MAX_ENCODINGS = 3
# Each member costs a copy of the input that follows it.
_STEP_BYTES = 16 * 1024


class TooLargeError(FlowError):
    """A body is past the limit once it is decompressed."""


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...

    @property
    def unused_data(self) -> bytes: ...

    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


class _Brotli:
    unused_data = b""

    def __init__(self) -> None:
        import brotli

        self._decompressor = brotli.Decompressor()

    @property
    def eof(self) -> bool:
        return bool(self._decompressor.is_finished())

    def decompress(self, data: bytes, max_length: int, /) -> bytes:
        output = bytes(self._decompressor.process(data, output_buffer_limit=max_length))
        # While a stream is unfinished, one call may keep back output that is ready.
        while len(output) < max_length and not self.eof:
            more = self._decompressor.process(b"", output_buffer_limit=max_length - len(output))
            if not more:
                break
            output += more
        return output


def _open_gzip(first_byte: int) -> _Decompressor:
    return zlib.decompressobj(zlib.MAX_WBITS | 16)


def _open_deflate(first_byte: int) -> _Decompressor:
    # Some servers leave out the zlib header, which starts with the number of its method.
    has_header = first_byte & 0x0F == zlib.DEFLATED
    return zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)


def _open_brotli(first_byte: int) -> _Decompressor:
    return _Brotli()


def _open_zstd(first_byte: int) -> _Decompressor:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return zstd.ZstdDecompressor()


_OPENERS = {
    "gzip": _open_gzip,
    "x-gzip": _open_gzip,
    "deflate": _open_deflate,
    "br": _open_brotli,
    "zstd": _open_zstd,
}


class _Layer:
    """One encoding. Its data may be several members, one after another."""

    def __init__(self, open_member: Callable[[int], _Decompressor], max_bytes: int) -> None:
        self._open_member = open_member
        self.member: _Decompressor | None = None
        self.room = max_bytes

    def feed(self, data: bytes) -> bytes:
        """Stop once `room` is negative."""
        pieces = []
        for start in range(0, len(data), _STEP_BYTES):
            rest = data[start : start + _STEP_BYTES]
            while rest and self.room >= 0:
                member = self.member or self._open_member(rest[0])
                pieces.append(member.decompress(rest, self.room + 1))
                self.room -= len(pieces[-1])
                self.member = None if member.eof else member
                rest = member.unused_data
        return b"".join(pieces)


class Decoder:
    """Every method raises FlowError, in a sentence that starts with the subject."""

    def __init__(self, subject: str, encoding: str, limits: Limits) -> None:
        self._subject = subject
        self._limits = limits
        self._unreadable = f"{subject} cannot be decompressed from {one_line(encoding, 60)}."
        names = [name for name in encoding.lower().replace(",", " ").split() if name != "identity"]
        if len(names) > _MAX_ENCODINGS or not all(name in _OPENERS for name in names):
            raise FlowError(f"{self._unreadable} The tap reads gzip, deflate, br and zstd.")
        self._layers = [_Layer(_OPENERS[name], limits.body_bytes) for name in reversed(names)]

    def feed(self, data: bytes) -> bytes:
        for layer in self._layers:
            try:
                data = layer.feed(data)
            except Exception as error:  # The three libraries share no narrower class.
                raise FlowError(f"{self._unreadable} ({error})") from error
            if layer.room < 0:
                raise TooLargeError(self._limits.describe_excess(self._subject))
        return data

    def finish(self) -> None:
        if any(layer.member is not None for layer in self._layers):
            raise FlowError(f"{self._unreadable} It ends too soon.")


def decode(subject: str, encoding: str, limits: Limits, data: bytes) -> bytes:
    decoder = Decoder(subject, encoding, limits)
    plain = decoder.feed(data)
    decoder.finish()
    return plain
