"""An HTTP server on loopback that plays scripted replies, and the pieces to script them with."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.own_requests import find_own_faults

# Closing the server waits for its next poll.
_POLL_SECONDS = 0.01


@dataclass
class Http:
    """A reply that is sent whole. A body that is not a string is sent as JSON."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)
    """An underscore in a header's name is sent as a hyphen."""


def refusal(status, message, **headers):
    return Http(status, {"error": {"message": message}}, headers)


def delta(finish=None, **fields):
    """Make one event of a Chat Completions stream."""
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def fragment(index=None, arguments=None, name=None, **more):
    """Make the event that carries one piece of a tool call."""
    call = {"index": index, "function": {"name": name, "arguments": arguments}, **more}
    return delta(tool_calls=[call])


def slices(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def answer(text, size=9):
    """Make a reply of text, which comes `size` characters at a time."""
    events = [delta(content=piece) for piece in slices(text, size)]
    return [*events, delta("stop")]


def asking(*calls, size=9):
    """Make a reply of (tool, arguments) calls, with the ids c0, c1 and so on."""
    events = []
    for index, (name, arguments) in enumerate(calls):
        events.append(fragment(index, name=name.replace(".", "__"), id=f"c{index}"))
        for piece in slices(_as_text(arguments), size):
            events.append(fragment(index, piece))
    return [*events, delta("tool_calls")]


def usage(tokens_in, tokens_out, cached=0, **more):
    counts = {
        "prompt_tokens": tokens_in,
        "completion_tokens": tokens_out,
        "prompt_tokens_details": {"cached_tokens": cached},
    }
    return {"choices": [], "usage": counts | more}


def items(*output):
    """Make a Responses stream of these output items."""
    events = [
        {"type": "response.output_item.done", "output_index": index, "item": item}
        for index, item in enumerate(output)
    ]
    return [*events, {"type": "response.completed", "response": {"output": list(output)}}]


def message_item(text):
    return {
        "type": "message",
        "id": "m",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
    }


def text_block(text):
    return {"type": "text", "text": text}


def thinking_block(thinking, signature):
    return {"type": "thinking", "thinking": thinking, "signature": signature}


def tool_use(name, arguments, call_id="c0"):
    """Make a Messages call. Arguments that are a string are streamed as they are."""
    return {"type": "tool_use", "id": call_id, "name": name.replace(".", "__"), "input": arguments}


def block_events(index, block, size=9):
    """Make the events of one content block of a Messages stream."""
    opening = dict(block)
    deltas = []
    if block["type"] in ("text", "thinking"):
        key = block["type"]
        opening[key] = ""
        deltas = [{"type": f"{key}_delta", key: piece} for piece in slices(block[key], size)]
    if "signature" in block:
        opening["signature"] = ""
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
    if block.get("input"):
        opening["input"] = {}
        pieces = slices(_as_text(block["input"]), size)
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
    return [
        {"type": "content_block_start", "index": index, "content_block": opening},
        *({"type": "content_block_delta", "index": index, "delta": each} for each in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def message_events(events, stop):
    """Put the start and the end of a Messages stream around the events of its blocks."""
    start = {"role": "assistant", "content": [], "usage": {"input_tokens": 10, "output_tokens": 1}}
    return [
        {"type": "message_start", "message": start},
        *events,
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    ]


def blocks(*content, stop=None, size=9):
    """Make a Messages stream of these content blocks."""
    events = []
    for index, block in enumerate(content):
        events += block_events(index, block, size)
    has_calls = any(block["type"] == "tool_use" for block in content)
    return message_events(events, stop or ("tool_use" if has_calls else "end_turn"))


def sse(events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


def _as_text(value):
    if isinstance(value, str):
        return value
    return json.dumps(value)


class Server:
    """Answers each POST with the next reply that was played, and each GET with one of `pages`.

    A reply is an Http, a stream, or a function that makes either from the request's JSON. A stream
    is a list of events, of bytes to send as they are, and of functions to call in between.

    Closing it fails the test if a request that toolchat wrote breaks the rules of its API.
    """

    def __init__(self):
        self.replies = []
        self.fallback = refusal(400, "the script has no reply left")
        self.pages = {"/v1/models": Http(200, {"data": [{"id": "mock"}, {"id": "other"}]})}

        # These record the body and the headers of each POST, and the path of each GET.
        self.bodies = []
        self.headers = []
        self.fetched = []

        self.posts = []
        self.takes_faulty_requests = False
        """A test sets this if it makes toolchat send a faulty request on purpose."""

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.script = self
        self.address = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.address}/v1"
        threading.Thread(target=self._http.serve_forever, args=[_POLL_SECONDS], daemon=True).start()

    def play(self, *replies):
        self.replies += replies

    def close(self):
        self._http.shutdown()
        self._http.server_close()
        if not self.takes_faulty_requests:
            faults = [fault for post in self.posts for fault in find_own_faults(*post)]
            assert not faults, "toolchat wrote a faulty request:\n" + "\n".join(faults)

    @property
    def last(self):
        """This is the JSON of the latest request."""
        return json.loads(self.bodies[-1])

    @property
    def results(self):
        """These are the results of calls in the latest request."""
        messages = self.last["messages"]
        return [message["content"] for message in messages if message["role"] == "tool"]

    def offered(self, number=-1):
        """Name the tools in one of the requests."""
        tools = json.loads(self.bodies[number]).get("tools", [])
        return [tool.get("function", tool)["name"] for tool in tools]


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        script = self.server.script
        script.fetched.append(self.path)
        path = self.path.partition("?")[0]
        self._send(script.pages.get(path, Http(404)))

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        if len(body) < size:  # The client was killed.
            return

        script = self.server.script
        script.bodies.append(body.decode())
        script.headers.append(self.headers)
        script.posts.append((self.path, self.headers, body))
        reply = script.replies.pop(0) if script.replies else script.fallback
        if callable(reply):
            reply = reply(json.loads(body))
        self._send(reply)

    def _send(self, reply):
        with suppress(OSError):  # The client may hang up at any time.
            if isinstance(reply, Http):
                self._send_head(reply.status, reply.headers)
                self.wfile.write(_as_text(reply.body).encode())
            else:
                self._send_head(200, {"Content-Type": "text/event-stream"})
                self._send_stream(reply)

    def _send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def _send_stream(self, events):
        for event in events:
            if callable(event):
                event()
            elif isinstance(event, bytes):
                self.wfile.write(event)
            else:
                self.wfile.write(sse([event]).encode())
