"""An HTTP server on loopback that plays scripted replies."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Http:
    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


def refusal(status, message, **headers):
    return Http(status, {"error": {"message": message}}, headers)


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def fragment(index=None, arguments=None, name=None, **more):
    return delta(tool_calls=[{"index": index, "function": {"name": name, "arguments": arguments}, **more}])


def slices(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def answer(text, size=9):
    return [*(delta(content=piece) for piece in slices(text, size)), delta("stop")]


def asking(*calls, size=9):
    """A reply of (tool, arguments) calls, with the ids c0, c1 and so on."""
    events = []
    for index, (name, arguments) in enumerate(calls):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        events.append(fragment(index, name=name.replace(".", "__"), id=f"c{index}"))
        events += [fragment(index, piece) for piece in slices(text, size)]
    return [*events, delta("tool_calls")]


def usage(tokens_in, tokens_out, cached=0, **more):
    counts = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out}
    return {"choices": [], "usage": counts | {"prompt_tokens_details": {"cached_tokens": cached}} | more}


def items(*output):
    """A Responses stream."""
    events = [{"type": "response.output_item.done", "output_index": n, "item": each} for n, each in enumerate(output)]
    return [*events, {"type": "response.completed", "response": {"output": list(output)}}]


def message_item(text):
    return {"type": "message", "id": "m", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


def sse(events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


class Server:
    """A reply is an Http, a list of events and functions to call between them, or a function of the request."""

    def __init__(self):
        self.replies, self.bodies, self.headers, self.fetched = [], [], [], []
        self.pages = {"/v1/models": Http(200, {"data": [{"id": "mock"}, {"id": "other"}]})}
        self.fallback = refusal(400, "the script has no reply left")
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.script = self
        self.address = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.address}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def play(self, *replies):
        self.replies += replies

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    @property
    def last(self):
        return json.loads(self.bodies[-1])

    @property
    def results(self):
        return [message["content"] for message in self.last["messages"] if message["role"] == "tool"]

    def offered(self, number=-1):
        return [tool["function"]["name"] for tool in json.loads(self.bodies[number]).get("tools", [])]


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.script.fetched.append(self.path)
        self._reply(self.server.script.pages.get(self.path.partition("?")[0], Http(404)))

    def do_POST(self):
        script, size = self.server.script, int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        if len(body) < size:  # The client was killed.
            return
        script.bodies.append(body.decode())
        script.headers.append(self.headers)
        reply = script.replies.pop(0) if script.replies else script.fallback
        self._reply(reply(json.loads(body)) if callable(reply) else reply)

    def _reply(self, reply):
        with suppress(OSError):
            whole = isinstance(reply, Http)
            self.send_response(reply.status if whole else 200)
            for name, value in (reply.headers if whole else {"Content-Type": "text/event-stream"}).items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            if whole:
                self.wfile.write((reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode())
                return
            for event in reply:
                if callable(event):
                    event()
                else:
                    self.wfile.write(event if isinstance(event, bytes) else sse([event]).encode())
