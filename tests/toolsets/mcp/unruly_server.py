"""An MCP server of the old protocol that prints, floods and dies. Its argument is a quirk."""

import json
import os
import sys
import time
from pathlib import Path

QUIRK = sys.argv[1] if sys.argv[1:] else ""
TOOL = {"name": "run", "inputSchema": {"type": "object"}}
seen = {}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def reply(request, text):
    send(id=request["id"], result={"content": [{"type": "text", "text": text}]})


def log(data):
    send(method="notifications/message", params={"level": "info", "logger": "db", "data": data})


def ask(method):
    send(id="question", method=method)
    return json.loads(sys.stdin.readline())


def run(request):
    """The call's `code` is run here. It may set `text`, and with None there is no reply."""
    names = globals() | {"request": request, "text": "done"}
    exec(request["params"]["arguments"].get("code", ""), names)
    if names["text"] is not None:
        reply(request, names["text"])


def refuse_unknown(request):
    if QUIRK == "crash":
        raise ValueError(request["method"])
    if QUIRK == "exit":
        os._exit(0)
    if QUIRK != "silent":
        send(id=request["id"], error={"code": -32601, "message": "no such method"})


def answer(request):
    method = request["method"]
    seen[method] = request.get("params")
    if method == "initialize":
        offered = "prompts" if QUIRK == "no-tools" else "tools"
        result = {
            "protocolVersion": "2025-06-18",
            "capabilities": {offered: {}, "logging": {}},
            "serverInfo": {"name": "unruly", "version": "1"},
        }
        send(id=request["id"], result=result)
    elif method == "tools/list" and QUIRK != "no-tools" and "unlisted" not in seen:
        send(id=request["id"], result={"tools": [TOOL]})
    elif method == "logging/setLevel":
        send(id=request["id"], result={})
    elif method == "tools/call":
        with Path("runs").open("a") as file:
            file.write("run ")
        run(request)
    else:
        refuse_unknown(request)


if __name__ == "__main__":
    if QUIRK == "banner":
        print("* settings loaded\n* ready", flush=True)
    if QUIRK == "mute":
        print("waiting for the database", file=sys.stderr, flush=True)
        time.sleep(600)
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            answer(request)
