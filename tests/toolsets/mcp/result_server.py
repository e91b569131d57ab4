"""An MCP server that says whatever is in the JSON file it is given, and a way to set it up."""

import json
import sys
from pathlib import Path

PING = {
    "name": "ping",
    "description": "Tell whether the desk is open.",
    "inputSchema": {"type": "object"},
}


def serve(world, *tools, result=None, instructions=""):
    """Configure the server as `desk`. Calling this again changes what it says."""
    script = {"tools": tools or [PING], "result": result, "instructions": instructions}
    arguments = ["-P", __file__, str(world.write("desk.json", json.dumps(script)))]
    command = json.dumps(sys.executable)
    world.configure(f"[mcp.desk]\ncommand = {command}\nargs = {json.dumps(arguments)}\n")


def answer(method):
    script = json.loads(Path(sys.argv[1]).read_text())
    if method == "initialize":
        return {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "desk", "version": "1"},
            "instructions": script["instructions"],
        }
    if method == "tools/list":
        return {"tools": script["tools"]}
    if method == "tools/call":
        return script["result"]
    return None


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        reply = {"result": answer(request["method"])}
        if reply["result"] is None:
            reply = {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
