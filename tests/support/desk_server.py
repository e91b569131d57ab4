"""A tiny stdio MCP server, which tests copy into a workspace and edit there."""

import json
import sys
from pathlib import Path

ANSWER = "old"
TOOLS = ["ping"]


def on_start():
    pass


def on_call():
    pass


def send(**frame):
    print(json.dumps({"jsonrpc": "2.0", **frame}), flush=True)


def answer(request):
    match request["method"]:
        case "initialize":
            return {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {"listChanged": True}, "logging": {}},
                "serverInfo": {"name": "desk", "version": "1"},
            }
        case "tools/list":
            return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}
        case "tools/call":
            on_call()
            return {"content": [{"type": "text", "text": ANSWER}]}
    return None


def serve():
    with Path("starts.log").open("a") as starts:
        starts.write("started\n")
    on_start()
    for request in map(json.loads, sys.stdin):
        if "id" not in request:
            continue
        result = answer(request)
        if result is None:
            send(id=request["id"], error={"code": -32601, "message": "no such method"})
        else:
            send(id=request["id"], result=result)
