"""What one request costs toolchat as a session grows, beside merely sending as many bytes.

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
MARKS = (10, 100, 400, 1000)
REQUESTS_A_TURN = 4
TURNS_AROUND_A_MARK = 5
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


async def run_turns(world, conversation):
    """Return the cost of a request in each turn, and the size of each turn's last request."""
    costs = []
    sizes = []
    pieces = []
    for turn in range(MARKS[-1] // REQUESTS_A_TURN + TURNS_AROUND_A_MARK // 2 + 1):
        start = read_clocks()
        ended = await conversation.send(f"Where is order {turn}?")
        costs.append(cost_since(start, REQUESTS_A_TURN))

        assert ended.outcome == "done", ended.message
        states = [event.state for event in world.events_of(ev.CallEnded)]
        assert states == ["done"] * (REQUESTS_A_TURN - 1), states
        for request in world.events_of(ev.RequestSent):
            apply_diff(pieces, request.body)
        sizes.append(sum(map(len, pieces)))
        world.events.clear()
    return costs, sizes


async def report(scenario):
    with fresh_world() as world, open_upstream() as port:
        try:
            costs, sizes = await run_turns(world, await open_conversation(world, scenario, port))
        finally:
            await world.close()
        for mark in MARKS:
            turn = mark // REQUESTS_A_TURN
            reach = TURNS_AROUND_A_MARK // 2
            cost = find_median(costs[turn - reach : turn + reach + 1])
            floor = measure_floor(port, sizes[turn])
            times = "".join(f"{seconds * 1000:>12.2f}" for seconds in (*cost, *floor))
            print(f"{scenario:<10}{mark:>8,}{sizes[turn] / 1000:>8,.0f}{times}")


def main(scenarios):
    titles = "".join(f"{title:>12}" for title in ("CPU ms", "wall ms", "floor CPU", "floor wall"))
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
