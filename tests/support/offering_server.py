"""A stdio MCP server of the handshake era, which answers from the JSON file that it is given.

The file is read again for each request. A key is a method, or a method and its cursor, URI or name.
"""

import json
import sys
from pathlib import Path


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def serve(script):
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        method = request["method"]
        params = request.get("params") or {}
        with script.with_suffix(".log").open("a") as log:
            print(json.dumps([method, params]), file=log)

        answers = json.loads(script.read_text())
        detail = params.get("cursor") or params.get("uri") or params.get("name")
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        answer = answers.get(f"{method} {detail}", answers.get(method, unknown))
        if answer == "exit":
            return
        if answer == "silence":
            continue
        for notification in answer.pop("notify", ()):
            send(method=notification)
        send(id=request["id"], **(answer if "error" in answer else {"result": answer}))


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
