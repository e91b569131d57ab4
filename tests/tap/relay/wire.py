"""A server and a program that speak HTTP by hand, so that a test sees and sets every byte."""

import asyncio
import json
from dataclasses import dataclass
from urllib.parse import urlsplit

STREAM_HEAD = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
)
LAST_CHUNK = b"0\r\n\r\n"
HANG_UP = object()


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def reply(body=b"{}", *headers, status="200 OK", content_type="application/json"):
    lines = [f"HTTP/1.1 {status}", f"Content-Type: {content_type}", *headers]
    return "\r\n".join([*lines, f"Content-Length: {len(body)}", "", ""]).encode() + body


@dataclass
class Message:
    head: bytes
    body: bytes = b""
    is_whole: bool = True

    @property
    def first_line(self):
        return self.head.split(b"\r\n")[0].decode()

    @property
    def status(self):
        return int(self.first_line.split()[1])

    @property
    def target(self):
        return self.first_line.split()[1]

    @property
    def error(self):
        return json.loads(self.body)["error"]["message"]

    def header(self, name):
        pairs = (line.partition(": ") for line in self.head.decode("latin-1").split("\r\n")[1:])
        return next((value for each, _, value in pairs if each.lower() == name), None)


async def read_head(reader):
    return Message(await reader.readuntil(b"\r\n\r\n"))


async def read_chunk(reader):
    size = int(await reader.readuntil(b"\r\n"), 16)
    return (await reader.readexactly(size + 2))[:-2]


async def read_body(reader, message):
    pieces = []
    try:
        if message.header("transfer-encoding") == "chunked":
            while data := await read_chunk(reader):
                pieces.append(data)
        else:
            pieces.append(await reader.readexactly(int(message.header("content-length") or 0)))
    except asyncio.IncompleteReadError as error:
        pieces.append(error.partial)
        message.is_whole = False
    message.body = b"".join(pieces)
    return message


class Upstream:
    """Answers each request with the next script: bytes to send, events to await, or HANG_UP."""

    def __init__(self):
        self.scripts = []
        self.requests = []
        self.was_left = asyncio.Event()
        self._tasks = []

    async def start(self, tls=None):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=tls, backlog=200)
        self.port = self._server.sockets[0].getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/base/v1"
        return self

    async def close(self):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def answer(self, *steps):
        self.scripts.append(steps)

    async def _serve(self, reader, writer):
        self._tasks.append(asyncio.current_task())
        try:
            while True:
                self.requests.append(await read_body(reader, await read_head(reader)))
                for step in self.scripts.pop(0) if self.scripts else [reply()]:
                    if step is HANG_UP:
                        return
                    if isinstance(step, asyncio.Event):
                        await step.wait()
                    else:
                        writer.write(step)
        except (asyncio.IncompleteReadError, ConnectionError):
            self.was_left.set()
        except asyncio.CancelledError:
            pass
        finally:
            writer.close()


class Program:
    """One connection to the relay."""

    def __init__(self, base_url):
        self.address = urlsplit(base_url)
        self.writer = None

    async def write(self, data):
        if self.writer is None:
            self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.address.port)
        self.writer.write(data)

    async def send(self, path="/chat/completions", body=b"{}", *headers, method="POST", base=None):
        base = self.address.path if base is None else base
        lines = [f"{method} {base}{path} HTTP/1.1", f"Host: {self.address.netloc}", *headers]
        if method == "POST" and "Transfer-Encoding: chunked" not in headers:
            lines.append(f"Content-Length: {len(body)}")
        await self.write("\r\n".join([*lines, "", ""]).encode("latin-1"))
        if method == "POST":
            await self.write(body)

    async def read_head(self):
        return await asyncio.wait_for(read_head(self.reader), 20)

    async def read_chunk(self):
        return await asyncio.wait_for(read_chunk(self.reader), 20)

    async def read(self, head=None):
        return await asyncio.wait_for(read_body(self.reader, head or await self.read_head()), 20)

    async def ask(self, *args, **options):
        await self.send(*args, **options)
        return await self.read()

    def close(self):
        if self.writer is not None:
            self.writer.close()
