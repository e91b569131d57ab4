"""An MCP server whose tools are those of a JSON file. Each result counts the calls so far."""

import json
import sys
import threading
import time
from pathlib import Path

FILE = Path(sys.argv[1])
_writing = threading.Lock()
_calls = []


def send(**message):
    with _writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def announce_changes(listed):
    while True:
        time.sleep(0.02)
        current = FILE.read_text()
        if current != listed:
            listed = current
            send(method="notifications/tools/list_changed")


def answer(method, params):
    if method == "initialize":
        threading.Thread(target=announce_changes, args=[FILE.read_text()], daemon=True).start()
        return {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {"listChanged": True}},
            "serverInfo": {"name": "desk", "version": "1"},
        }
    if method == "tools/list":
        return {"tools": json.loads(FILE.read_text())}
    if method == "tools/call":
        _calls.append(params["name"])
        return {"content": [{"type": "text", "text": f"call {len(_calls)}"}]}
    return None


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = answer(request["method"], request.get("params"))
        if result is None:
            send(id=request["id"], error={"code": -32601, "message": "Method not found"})
        else:
            send(id=request["id"], result=result)
