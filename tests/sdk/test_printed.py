import random
from collections import defaultdict

import pytest

from toolchat.sdk.printed import OutputParser, mark_output


@pytest.mark.parametrize("seed", range(30))
def test_output_comes_apart_again_wherever_the_pipe_splits_it(seed):
    chance = random.Random(seed)
    written = defaultdict(bytes)
    stream = b""
    for request_id in [*chance.choices([None, 0, 1, 12345], k=20), 0]:
        data = chance.randbytes(chance.choice([1, 10, 1500]))
        if request_id is None:
            stream += data
        else:
            data += b"\0toolchat:7:3:"
            stream += b"".join(mark_output(request_id, data))
        written[request_id] += data

    parser = OutputParser()
    read = defaultdict(bytes)
    while stream:
        size = chance.choice([1, 3, 20, 4000])
        for request_id, piece in parser.feed(stream[:size]):
            read[request_id] += piece
        stream = stream[size:]

    assert read == written


def test_no_piece_is_too_long_to_be_written_whole():
    assert max(map(len, mark_output(10**11, bytes(5000)))) <= 512
