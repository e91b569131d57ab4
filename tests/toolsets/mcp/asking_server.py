"""A server that asks the user what a call tells it to, in the protocol era that its argument names.

Its tool `ask` returns the answer as JSON. `end` ends the process, and `retract` the question.
"""

import json
import sys

MODERN = "2026-07-28"
IS_MODERN = sys.argv[1] == "modern"
TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("ask", "end", "retract")]
UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
waiting = []
refused = []


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def reply(request_id, **result):
    send(id=request_id, result={"resultType": "complete"} | result if IS_MODERN else result)


def finish(call_id, answer):
    reply(call_id, content=[{"type": "text", "text": json.dumps(answer)}])


def call(call_id, params):
    arguments = params.get("arguments", {})
    question = {"method": "elicitation/create", "params": arguments.get("question")}
    if params["name"] == "end":
        sys.exit()
    elif params["name"] == "retract":
        asker = waiting.pop()
        send(method="notifications/cancelled", params={"requestId": f"q{asker}"})
        finish(asker, "retracted")
        finish(call_id, "done")
    elif arguments in refused:
        finish(call_id, "visited")
    elif "pages" in arguments:
        refused.append(arguments)
        data = {"elicitations": arguments["pages"]}
        send(id=call_id, error={"code": -32042, "message": "Visit first.", "data": data})
    elif not IS_MODERN:
        waiting.append(call_id)
        send(id=f"q{call_id}", **question)
    elif "inputResponses" in params:
        finish(call_id, params["inputResponses"]["q"])
    else:
        reply(call_id, resultType="input_required", inputRequests={"q": question})


for line in sys.stdin:
    message = json.loads(line)
    request_id = message.get("id")
    match message.get("method"):
        case "server/discover" if IS_MODERN:
            reply(request_id, supportedVersions=[MODERN], capabilities={"tools": {}}, **UNCACHED)
        case "initialize":
            reply(
                request_id,
                protocolVersion="2025-11-25",
                capabilities={"tools": {}},
                serverInfo={"name": "asking", "version": "1"},
            )
        case "tools/list":
            reply(request_id, tools=TOOLS, **UNCACHED)
        case "tools/call":
            call(request_id, message["params"])
        case None:
            finish(int(request_id[1:]), message.get("result") or message["error"])
        case _ if request_id is not None:
            send(id=request_id, error={"code": -32601, "message": "Method not found"})
