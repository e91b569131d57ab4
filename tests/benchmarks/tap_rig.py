"""The ways to the upstream that the tap's benchmark compares, and the program that uses them."""

import http.client
import json
import os
import select
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

import psutil

from tests.benchmarks import fresh_world, tap_server
from tests.support.terminal import Terminal
from tests.support.world import World

MEGABYTE = 2**20
_CTRL_Q = "\x11"
# The tapped command only hands over its address, and lives until that file is taken away.
_COMMAND = (
    "sh",
    "-c",
    'echo "$OPENAI_BASE_URL" > part && mv part address; while [ -f address ]; do sleep 1; done',
)


@dataclass
class Way:
    url: str
    pid: int | None = None
    world: World | None = None

    def list_processes(self):
        process = psutil.Process(self.pid)
        return [process, *(each for each in process.children() if "python" in each.name())]

    def read_megabytes(self):
        return sum(each.memory_info().rss for each in self.list_processes()) / MEGABYTE

    def wait_until_idle(self):
        """Return the seconds that the work in the background still took."""
        started = time.monotonic()
        processes = self.list_processes() if self.pid else []
        while True:
            before = sum(sum(each.cpu_times()[:2]) for each in processes)
            time.sleep(0.5)
            if sum(sum(each.cpu_times()[:2]) for each in processes) - before < 0.03:
                return time.monotonic() - started - 0.5


class Agent:
    """Holds one conversation on one connection. Each request extends the one before."""

    def __init__(self, way, name, size):
        address = urlsplit(way.url)
        self._path = address.path
        self._connection = http.client.HTTPConnection(address.netloc, timeout=120)
        self._connection.connect()
        self._name = name
        self._turn = 0
        # Random text does not flatter a store that compresses.
        self.messages = [{"role": "user", "content": f"This is {name}."}]
        for _ in range(size // 2000):
            self.messages.append({"role": "assistant", "content": os.urandom(470).hex()})
            self.messages.append({"role": "user", "content": os.urandom(470).hex()})
        self.sent_bytes = 0
        self.new_bytes = 0

    def ask(self, words=10, pause=0.001):
        """Return the seconds until the reply's first byte of body, and the text of the reply."""
        self._turn += 1
        name = f"{self._name}t{self._turn}"
        body = json.dumps({"model": "mock", "stream": True, "messages": self.messages}).encode()
        target = f"{self._path}/chat/completions?name={name}&words={words}&pause={pause}"
        started = time.perf_counter()
        self._connection.request("POST", target, body, {"Content-Type": "application/json"})
        response = self._connection.getresponse()
        first = response.read(1)
        seconds = time.perf_counter() - started
        if first + response.read() != b"".join(tap_server.list_events(name, words)):
            raise ValueError(f"The reply to {name} was changed on its way.")

        text = "".join(tap_server.list_words(name, words))
        self.messages.append({"role": "assistant", "content": text})
        self.messages.append({"role": "user", "content": os.urandom(470).hex()})
        self.sent_bytes += len(body)
        self.new_bytes = len(body) + len(text)
        return seconds, text

    def close(self):
        self._connection.close()


@contextmanager
def _running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def _wait_for(is_ready):
    deadline = time.monotonic() + 60
    while not is_ready():
        if time.monotonic() > deadline:
            sys.exit("A way to the upstream did not start.")
        time.sleep(0.05)


@contextmanager
def open_upstream():
    with _running([sys.executable, tap_server.__file__], stdout=subprocess.PIPE) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}"


@contextmanager
def open_direct(upstream):
    yield Way(f"{upstream}/v1")


@contextmanager
def open_mitmproxy(mitmdump, upstream):
    """It runs with no screen and no record, and is told to stream, which it otherwise does not."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [mitmdump, "-q", "--mode", f"reverse:{upstream}@127.0.0.1:{port}"]
    with (
        fresh_world() as world,
        _running([*command, "--set", "stream_large_bodies=1"], env=world.variables) as process,
    ):
        _wait_for(is_listening)
        yield Way(f"http://127.0.0.1:{port}/v1", process.pid)


@contextmanager
def open_tap(world, upstream, *, has_ui):
    """Once this has ended, the world's store holds all that was recorded."""
    address = world.folder / "address"
    run = _run_with_ui if has_ui else _run_without_ui
    with run(world, ["--upstream", f"{upstream}/v1", "--", *_COMMAND]) as pid:
        _wait_for(address.exists)
        try:
            yield Way(address.read_text().strip(), pid, world)
        finally:
            address.unlink()


@contextmanager
def _run_without_ui(world, arguments):
    command = [sys.executable, "-m", "toolchat", "tap", "--no-ui", *arguments]
    options = {"cwd": world.folder, "env": world.variables, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **options) as process:
        yield process.pid


@contextmanager
def _run_with_ui(world, arguments):
    def discard_output():
        with suppress(OSError):
            while select.select([descriptor], [], []) and os.read(descriptor, MEGABYTE):
                pass

    with Terminal(world, "tap", *arguments) as terminal:
        descriptor = terminal.child.child_fd
        threading.Thread(target=discard_output, daemon=True).start()
        yield terminal.child.pid
        time.sleep(1.5)  # The command sees that its file has gone.
        terminal.type(_CTRL_Q)
        _wait_for(lambda: not terminal.child.isalive())
