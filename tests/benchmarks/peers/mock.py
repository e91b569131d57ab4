"""Stdlib mock of the OpenAI API: /v1/chat/completions, /v1/responses, /v1/models.

The scenario is chosen by `bench-<name>` in the last user message:

  hi        one short line
  long      20,000 4-char Markdown deltas, unthrottled
  paced     4,000 4-char Markdown deltas at 200/s
  big       one write call, 100 KB of arguments in 4-20 char fragments;
            the first 80 fragments at 20/s, then a 1 s hold, the rest unthrottled

Text ends with SENTINEL; the reply to a tool result is TOOL_DONE. Requests and
timing marks are appended to --log as JSON lines.
"""

import argparse
import itertools
import json
import random
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SENTINEL, TOOL_DONE, ARG_MARK = "ZEBRAEND", "TOOLSDONE", "ARGMARK"
_ids = itertools.count(1)
_log_lock = threading.Lock()


def log(event, **fields):
    with _log_lock, Path(OPTS.log).open("a") as f:
        f.write(json.dumps({"t": time.time(), "event": event, **fields}) + "\n")


def markdown_deltas(count):
    text = ""
    for i in itertools.count(1):
        section = (
            f"## Section {i}\n\nParagraph {i} has **bold**, *italic* and `code` words, "
            "and goes on for long enough that a terminal has to wrap it over more than a single "
            "line of output.\n\n"
            f"- first item {i}\n- second item with `inline`\n- third item\n\n"
            f"```python\ndef f{i}(x):\n    total = sum(range(x))\n    return total + {i}\n```\n\n"
        )
        if len(text) + len(section) > count * 4:
            break
        text += section
    text += ("pad " * count)[: count * 4 - len(text)]
    return [text[i : i + 4] for i in range(0, len(text), 4)] + [f"\n\n{SENTINEL}\n"]


def fragments(text):
    rng, out, i = random.Random(1), [], 0
    while i < len(text):
        n = rng.randint(4, 20)
        out.append(text[i : i + n])
        i += n
    return out


def file_body(size):
    return "".join(
        f"{ARG_MARK} line {i:05d} the quick brown fox jumps over\n"
        for i in range(max(2, size // 50))
    )


def make_call(kind, **values):
    """Fill the peer's template {"name": ..., "args": {key: "{path}"}} for `kind`."""
    spec = OPTS.tools[kind]
    if "content" in values:
        values["plus"] = "".join("+" + line for line in values["content"].splitlines(True))
    custom = isinstance(spec["args"], str)  # free-form (Responses custom) tool
    args = (
        spec["args"].format(**values)
        if custom
        else json.dumps(
            {k: v.format(**values) if isinstance(v, str) else v for k, v in spec["args"].items()}
        )
    )
    return {
        "id": f"call_{time.time_ns() % 10**9}{next(_ids)}",
        "name": spec["name"],
        "args": args,
        "custom": custom,
    }


def paced(items, rate):
    start = time.monotonic()
    for i, item in enumerate(items):
        time.sleep(max(0, start + i / rate - time.monotonic()))
        yield item


def scenario(name):
    """Return (calls, deltas); a delta is (call index or None for text, string)."""

    def write(path, size):
        return make_call("write", path=f"{OPTS.workdir}/{path}", rel=path, content=file_body(size))

    def text(parts):
        return ((None, p) for p in parts)

    if name == "long":
        return [], text(markdown_deltas(20_000))
    if name == "paced":
        return [], text(paced(markdown_deltas(4_000), 200))
    if name == "big":
        call = write("big.txt", 100_000)

        def deltas():
            parts = [(0, p) for p in fragments(call["args"])]
            yield from paced(parts[:80], 20)
            log("hold")
            time.sleep(1)
            log("burst")
            yield from parts[80:]

        return [call], deltas()
    return [], text(
        {"hi": ["Hello ", SENTINEL + "\n"], "result": [TOOL_DONE + "\n"]}.get(name, ["Mock title"])
    )


def pick_scenario(body):
    toolless = OPTS.tools and not body.get("tools")
    if toolless or "format" in body.get("text", {}):
        return "aux"  # title generation and similar side requests
    items = body.get("messages") or body.get("input") or []
    for item in reversed([{"role": "user", "content": items}] if isinstance(items, str) else items):
        if item.get("role") == "tool" or item.get("type", "").endswith("_output"):
            return "result"
        found = (
            re.findall(r"bench-([a-z]+)", json.dumps(item.get("content")))
            if item.get("role") == "user"
            else []
        )
        if found:
            return found[-1]
    return "aux"


def chat_events(model, calls, deltas):
    base = {
        "id": f"chatcmpl-{next(_ids)}",
        "object": "chat.completion.chunk",
        "created": int(time.time()),
        "model": model,
    }

    def chunk(delta, finish=None):
        return {**base, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk({"role": "assistant", "content": ""})
    opened = set()
    for i, part in deltas:
        if i is None:
            yield chunk({"content": part})
            continue
        if i not in opened:
            opened.add(i)
            yield chunk(
                {
                    "tool_calls": [
                        {
                            "index": i,
                            "id": calls[i]["id"],
                            "type": "function",
                            "function": {"name": calls[i]["name"], "arguments": ""},
                        }
                    ]
                }
            )
        yield chunk({"tool_calls": [{"index": i, "function": {"arguments": part}}]})
    yield chunk({}, "tool_calls" if calls else "stop")
    yield {
        **base,
        "choices": [],
        "usage": {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20},
    }


def responses_events(model, calls, deltas):
    resp = {
        "id": f"resp_{next(_ids)}",
        "object": "response",
        "created_at": int(time.time()),
        "model": model,
    }
    yield {"type": "response.created", "response": {**resp, "status": "in_progress", "output": []}}
    items, text = {}, []

    def where(i):
        return {"item_id": items[i]["id"], "output_index": i or 0}

    def args_key(i):
        return "input" if calls[i]["custom"] else "arguments"

    def args_event(i):
        return (
            "response.custom_tool_call_input"
            if calls[i]["custom"]
            else "response.function_call_arguments"
        )

    for i, part in deltas:
        if i not in items:
            items[i] = (
                {
                    "id": f"msg_{time.time_ns()}",
                    "type": "message",
                    "role": "assistant",
                    "content": [],
                }
                if i is None
                else {
                    "id": "fc_" + calls[i]["id"],
                    "call_id": calls[i]["id"],
                    "name": calls[i]["name"],
                    args_key(i): "",
                    "type": "custom_tool_call" if calls[i]["custom"] else "function_call",
                }
            )
            yield {
                "type": "response.output_item.added",
                "output_index": i or 0,
                "item": {**items[i], "status": "in_progress"},
            }
            if i is None:
                yield {
                    "type": "response.content_part.added",
                    **where(i),
                    "content_index": 0,
                    "part": {"type": "output_text", "text": "", "annotations": []},
                }
        if i is None:
            text.append(part)
            yield {
                "type": "response.output_text.delta",
                **where(i),
                "content_index": 0,
                "delta": part,
            }
        else:
            yield {"type": args_event(i) + ".delta", **where(i), "delta": part}
    for i, item in items.items():
        item["status"] = "completed"
        if i is None:
            item["content"] = [{"type": "output_text", "text": "".join(text), "annotations": []}]
            yield {
                "type": "response.output_text.done",
                **where(i),
                "content_index": 0,
                "text": "".join(text),
            }
        else:
            item[args_key(i)] = calls[i]["args"]
            yield {"type": args_event(i) + ".done", **where(i), args_key(i): calls[i]["args"]}
        yield {"type": "response.output_item.done", "output_index": i or 0, "item": item}
    usage = {
        "input_tokens": 10,
        "output_tokens": 10,
        "total_tokens": 20,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    yield {
        "type": "response.completed",
        "response": {**resp, "status": "completed", "output": list(items.values()), "usage": usage},
    }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def send_json(self, obj, status=200):
        data = json.dumps(obj).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def send_chunk(self, text):
        data = text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def do_CONNECT(self):
        log("refused", target=self.path)  # never forwarded
        self.send_json({"error": {"message": "no network"}}, 403)

    def do_GET(self):
        if self.path.split("?")[0].endswith("/models"):
            return self.send_json(
                {
                    "object": "list",
                    "data": [{"id": "mock", "object": "model", "created": 0, "owned_by": "mock"}],
                }
            )
        self.send_json({"error": {"message": "not found"}}, 404)
        return None

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        chat = self.path.endswith("/chat/completions")
        if not chat and not self.path.endswith("/responses"):
            return self.send_json({"error": {"message": "not found"}}, 404)
        name, model = pick_scenario(body), body.get("model", "mock")
        log("request", scenario=name, path=self.path, body=body)
        calls, deltas = scenario(name)
        events = (chat_events if chat else responses_events)(model, calls, deltas)
        if not body.get("stream"):
            if not chat:
                return self.send_json(list(events)[-1]["response"])
            message = {"role": "assistant", "content": "".join(p for i, p in deltas if i is None)}
            if calls:
                message["tool_calls"] = [
                    {
                        "id": c["id"],
                        "type": "function",
                        "function": {"name": c["name"], "arguments": c["args"]},
                    }
                    for c in calls
                ]
            return self.send_json(
                {
                    "id": "chatcmpl-0",
                    "object": "chat.completion",
                    "created": 0,
                    "model": model,
                    "choices": [
                        {
                            "index": 0,
                            "message": message,
                            "finish_reason": "tool_calls" if calls else "stop",
                        }
                    ],
                    "usage": {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20},
                }
            )
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        try:
            for n, event in enumerate(events):
                self.send_chunk(
                    f"data: {json.dumps(event)}\n\n"
                    if chat
                    else f"event: {event['type']}\n"
                    f"data: {json.dumps({**event, 'sequence_number': n})}\n\n"
                )
            if chat:
                self.send_chunk("data: [DONE]\n\n")
            self.send_chunk("")
            log("sent", scenario=name)
        except OSError:
            log("disconnected", scenario=name)
            self.close_connection = True


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--port", type=int, default=8099)
    parser.add_argument("--log", default="mock.jsonl")
    parser.add_argument("--workdir", default=".", help="folder the write calls point into")
    parser.add_argument(
        "--tools", type=json.loads, default={}, help="the peer's tool templates (see programs.py)"
    )
    OPTS = parser.parse_args()
    ThreadingHTTPServer(("127.0.0.1", OPTS.port), Handler).serve_forever()
