import gzip
import sys
import tracemalloc
import zlib

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolchat.tap.flow import FlowError
from toolchat.tap.relay.decoding import Decoder, TooLargeError, decode
from toolchat.tap.relay.messages import Limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FORMS = [
    ("identity", bytes),
    ("gzip", gzip.compress),
    ("GZIP", lambda data: gzip.compress(data[:3]) + gzip.compress(data[3:])),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-zlib.MAX_WBITS)),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", lambda data: zstd.compress(data[:3]) + zstd.compress(data[3:])),
    ("gzip, zstd", lambda data: zstd.compress(gzip.compress(data))),
]
COMPRESSED_FORMS = FORMS[1:]


@given(st.sampled_from(FORMS), st.binary(max_size=40), st.integers(1, 5000), st.integers(1, 500))
def test_a_body_reads_the_same_however_it_is_cut(form, text, repeats, size):
    encoding, compress = form
    plain = text * repeats
    data = compress(plain)
    decoder = Decoder("It", encoding, Limits())
    pieces = [decoder.feed(data[start : start + size]) for start in range(0, len(data), size)]
    decoder.finish()
    assert b"".join(pieces) == plain


@pytest.mark.parametrize(("encoding", "compress"), COMPRESSED_FORMS)
def test_a_bomb_is_stopped_before_it_takes_memory(encoding, compress):
    bomb = compress(bytes(8_000_000))
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError):
            decode("It", encoding, Limits(body_bytes=100_000), bomb)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1_000_000


@pytest.mark.parametrize(("encoding", "compress"), COMPRESSED_FORMS)
def test_a_body_of_just_the_limit_is_read(encoding, compress):
    assert decode("It", encoding, Limits(body_bytes=1000), compress(bytes(1000))) == bytes(1000)


@pytest.mark.parametrize(("encoding", "compress"), COMPRESSED_FORMS)
def test_a_body_that_is_cut_short_or_has_more_behind_it_is_an_error(encoding, compress):
    data = compress(b"a call to judge")
    for damaged in (data[:-1], data + b"a call that would pass unseen"):
        with pytest.raises(FlowError, match="cannot be decompressed"):
            decode("It", encoding, Limits(), damaged)


@pytest.mark.parametrize("encoding", ["compress", "gzip, gzip, gzip, gzip"])
def test_an_encoding_that_is_not_read_is_named(encoding):
    with pytest.raises(FlowError, match=f"from {encoding}. The tap reads"):
        Decoder("It", encoding, Limits())
