"""An MCP server that answers one request at a time, and logs each call in `runs`."""

import json
import sys
import time
from pathlib import Path

TOOLS = ["ok", "hang", "die", "malformed", "change", "hanging_change"]


def call(name):
    with Path("runs").open("a") as file:
        file.write(f"{name} ")
    if name.startswith("hang"):
        time.sleep(600)
    if name == "die":
        sys.exit(1)
    if name == "malformed":
        print("a stray line")
        return {"content": [{"type": "image", "data": 7, "mimeType": None}]}
    return {"content": [{"type": "text", "text": "true"}]}


def answer(method, parameters):
    if method == "initialize":
        with Path("runs").open("a") as file:
            file.write("start ")
        result = {
            "protocolVersion": parameters["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "serial", "version": "1"},
        }
    elif method == "tools/list":
        result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}
    elif method == "tools/call":
        result = call(parameters["name"])
    else:
        return {"error": {"code": -32601, "message": "no such method"}}
    return {"result": result}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            reply = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
