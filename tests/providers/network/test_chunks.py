"""Joining HTTP chunks changes how many pieces a body comes in, and nothing else."""

import asyncio
import random

import h11
import httpx2
import pytest

from toolchat.util.network.chunks import ChunkJoiner, JoiningTransport

HEAD = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
LAST_CHUNK = b"0\r\n\r\n"
CONTENTS = [b"a", b"\r\n", b"3\r\nabc\r\n", LAST_CHUNK, HEAD, b"x" * 300]
ODD_CHUNKS = [b"1;name=value\r\na\r\n", b"1 \r\na\r\n", b"1\r\nab\r\n", b"zz\r\n", b"1\na\n", b"\r"]


def chunk(content):
    return b"%x\r\n%b\r\n" % (len(content), content)


def join(reads):
    joiner = ChunkJoiner()
    return b"".join(joiner.feed(data) for data in [*reads, b""])


def parse(response):
    """Return the body as the client's parser reads it, and whether it ended in good order."""
    connection = h11.Connection(h11.CLIENT)
    connection.send(h11.Request(method="GET", target="/", headers=[("Host", "a")]))
    connection.receive_data(response)
    connection.receive_data(b"")
    body = b""
    try:
        while not isinstance(event := connection.next_event(), h11.EndOfMessage):
            if isinstance(event, h11.Data):
                body += event.data
    except h11.RemoteProtocolError:
        return body, False
    return body, True


def make_body(rng):
    chunks = [chunk(rng.choice(CONTENTS)) for _ in range(rng.randrange(12))]
    if rng.random() < 0.3:
        chunks.insert(rng.randint(0, len(chunks)), rng.choice(ODD_CHUNKS))
    body = b"".join(chunks) + rng.choice([LAST_CHUNK, b"0\r\nTrailer: 1\r\n\r\n"])
    if rng.random() < 0.3:
        return body[: rng.randrange(len(body))]
    return body


def split(data, rng):
    reads = []
    while data:
        size = rng.choice([1, 2, 7, 60, 500])
        reads.append(data[:size])
        data = data[size:]
    return reads


def test_any_body_in_any_pieces_is_parsed_as_it_would_have_been():
    rng = random.Random(1)
    for _ in range(3000):
        body = make_body(rng)

        assert parse(join([HEAD, *split(body, rng)])) == parse(HEAD + body)


def test_chunks_that_came_together_become_one():
    response = HEAD + chunk(b"a") + chunk(b"b") + LAST_CHUNK

    assert join([response]) == HEAD + chunk(b"ab") + LAST_CHUNK


def test_joining_goes_on_after_a_chunk_that_came_in_parts():
    reads = [HEAD + b"2\r\na", b"b\r\n1", b"\r\nc\r\n" + chunk(b"d")]

    assert join(reads) == HEAD + chunk(b"ab") + chunk(b"cd")


def test_a_part_of_a_chunk_is_not_held_back():
    assert ChunkJoiner().feed(HEAD + b"9\r\nabc") == HEAD + b"9\r\nabc"


@pytest.mark.parametrize(
    "head",
    [
        b"HTTP/1.1 200 OK\r\nContent-Length: 12\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nX-Transfer-Encoding: chunked\r\n\r\n",
        b"HTTP/1.1 200 OK\n\nbody\r\nTransfer-Encoding: chunked\r\n\r\n",
        b"\x05\x00",
    ],
)
def test_a_body_that_only_looks_chunked_is_left_alone(head):
    response = head + chunk(b"a") + chunk(b"b")

    assert join([response]) == response


async def test_the_transport_joins_each_response_of_a_kept_connection():
    async def serve(reader, writer):
        for _ in range(2):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(HEAD + chunk(b"a") * 50 + LAST_CHUNK)
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1")
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    pieces = []
    async with server, httpx2.AsyncClient(transport=JoiningTransport()) as client:
        for _ in range(2):
            async with client.stream("GET", url) as response:
                pieces += [piece async for piece in response.aiter_bytes()]

    assert pieces == [b"a" * 50] * 2
