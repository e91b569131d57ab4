"""What one request costs toolchat in a long session, beside a new session and a bare POST.

python -m tests.benchmarks.requests [chat] [responses] [messages] [own]

A request's time includes all that lies between two: the reply, its call, and the synced store.
"""

import asyncio
import json
import statistics
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple

from tests.benchmarks import fresh_world
from tests.support.replies import reply
from toolchat.core import events as ev
from toolchat.core.approval import Answer, MadeUpResult
from toolchat.sessions.bodies import apply_diff

SCENARIOS = ("chat", "responses", "messages", "own")
MARKS = (400, 1000)
REQUESTS_A_TURN = 4
TURNS_AT_A_MARK = 11
FLOOR_ROUNDS = 30

SENTENCE = "The order was packed on Monday, and left the warehouse a day later. "
APIS_BY_PATH = {"completions": "chat", "responses": "responses", "messages": "messages"}
OWN_REQUEST = {
    "model": "mock",
    "stream": True,
    "messages": [{"role": "system", "content": "You track orders."}],
    "tools": [
        {
            "type": "function",
            "function": {
                "name": "lab__echo",
                "parameters": {
                    "type": "object",
                    "properties": {"text": {"type": "string"}, "times": {"type": "integer"}},
                },
            },
        }
    ],
}


class Cost(NamedTuple):
    cpu: float
    wall: float


class Upstream(BaseHTTPRequestHandler):
    """Asks for three calls and then answers. It parses no body, so its own time is small."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    numbers = count(1)

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.respond(404, b"")

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        api = APIS_BY_PATH.get(self.path.rpartition("/")[2])
        self.respond(200, b"" if api is None else write_reply(api, next(self.numbers)))

    def respond(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def write_reply(api, number):
    if number % REQUESTS_A_TURN == 0:
        return reply(api, text=SENTENCE * 3)
    call = ("lab__echo", {"text": f"Order {number} is on its way. ", "times": 12})
    return reply(api, call).replace(b'c0"', f'c{number}"'.encode())


def serve():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Upstream)
    print(server.server_port, flush=True)
    server.serve_forever()


@contextmanager
def open_upstream():
    """Give the port of a server in another process, whose time is not counted as toolchat's."""
    command = [sys.executable, "-m", __spec__.name, "serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield int(process.stdout.readline())
        finally:
            process.kill()


def read_clocks():
    return Cost(time.process_time(), time.perf_counter())


def cost_since(start, requests=1):
    now = read_clocks()
    return Cost((now.cpu - start.cpu) / requests, (now.wall - start.wall) / requests)


def find_median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def measure_floor(port, size):
    body = b"x" * size
    costs = []
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for _ in range(FLOOR_ROUNDS):
            start = read_clocks()
            connection.request("POST", "/floor", body)
            connection.getresponse().read()
            costs.append(cost_since(start))
    return find_median(costs)


async def answer_by_hand(_request):
    return Answer(MadeUpResult(SENTENCE * 5))


async def open_conversation(world, scenario, port):
    # A known key has to be looked for in every request.
    world.variables["TOOLCHAT_API_KEY"] = "sk-benchmark-0123456789abcdef"
    options = {"base_url": f"http://127.0.0.1:{port}/v1"}
    if scenario != "own":
        return await world.conversation(api=scenario, **options)
    path = world.write("request.json", json.dumps(OWN_REQUEST))
    conversation = await world.conversation(answer_by_hand, request=path, **options)
    await world.workspace.open_request(conversation)
    return conversation


class Session:
    def __init__(self, world, conversation):
        self.requests = 0
        self._world = world
        self._conversation = conversation
        self._pieces = []

    @property
    def size(self):
        """This is the size of the latest request."""
        return sum(map(len, self._pieces))

    async def take_turn(self):
        """Return the cost of one request of the turn."""
        self._world.events.clear()
        start = read_clocks()
        ended = await self._conversation.send(f"Where is order {self.requests}?")
        cost = cost_since(start, REQUESTS_A_TURN)

        assert ended.outcome == "done", ended.message
        states = [event.state for event in self._world.events_of(ev.CallEnded)]
        assert states == ["done"] * (REQUESTS_A_TURN - 1), states
        for request in self._world.events_of(ev.RequestSent):
            apply_diff(self._pieces, request.body)
        self.requests += REQUESTS_A_TURN
        return cost


async def compare(short, long):
    """The two take turns, so that a machine's changing speed affects them alike."""
    await short.take_turn()
    pairs = [(await short.take_turn(), await long.take_turn()) for _ in range(TURNS_AT_A_MARK)]
    short_costs, long_costs = zip(*pairs, strict=True)
    return find_median(short_costs), find_median(long_costs)


async def report(scenario):
    with fresh_world() as world, open_upstream() as port:
        try:
            long = Session(world, await open_conversation(world, scenario, port))
            for mark in MARKS:
                while long.requests < mark:
                    await long.take_turn()
                short = Session(world, await open_conversation(world, scenario, port))
                short_cost, long_cost = await compare(short, long)
                figures = (short_cost.cpu, *long_cost, measure_floor(port, long.size).cpu)
                times = "".join(f"{seconds * 1000:>12.1f}" for seconds in figures)
                print(f"{scenario:<10}{mark:>8,}{long.size / 1000:>8,.0f}{times}")
        finally:
            await world.close()


def main(scenarios):
    titles = "".join(f"{title:>12}" for title in ("new session", "CPU ms", "wall ms", "floor"))
    print(f"{'':<10}{'request':>8}{'KB':>8}{titles}")
    for scenario in scenarios:
        asyncio.run(report(scenario))


if __name__ == "__main__":
    if sys.argv[1:] == ["serve"]:
        serve()
    elif set(sys.argv[1:]) <= set(SCENARIOS):
        main(sys.argv[1:] or SCENARIOS)
    else:
        sys.exit(__doc__)
