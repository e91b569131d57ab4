"""Replies with all the fields that the SDKs insist on, for the API that each agent speaks."""

import itertools
import json

from tests.support import server

_ids = itertools.count(1)
_ARGUMENTS = {"number": 1042}
_JSON = {"Content_Type": "application/json"}
ANSWER = "It is in Nairobi."


def reply(api, tool=None):
    """Make a function for `Server.play` that calls this tool, or else gives the answer."""
    write = {"chat": _write_chat, "responses": _write_response, "messages": _write_message}[api]
    return lambda request: write(request, tool, f"id{next(_ids)}")


def _write_chat(request, tool, number):
    head = {"id": number, "created": 1, "model": "mock"}
    message = {"role": "assistant", "content": None if tool else ANSWER}
    if tool:
        function = {"name": tool, "arguments": json.dumps(_ARGUMENTS)}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        message["tool_calls"] = [call]
    ending = {"index": 0, "finish_reason": "tool_calls" if tool else "stop"}
    if request.get("stream"):
        chunk = {"object": "chat.completion.chunk", "choices": [ending | {"delta": message}]}
        return [head | chunk, b"data: [DONE]\n\n"]
    whole = {"object": "chat.completion", "choices": [ending | {"message": message}]}
    return server.Http(200, head | whole, _JSON)


def _write_response(request, tool, number):
    text = {"type": "output_text", "text": ANSWER, "annotations": []}
    item = {"type": "message", "role": "assistant", "content": [text]}
    if tool:
        item = {"type": "function_call", "call_id": f"call_{number}", "name": tool}
        item["arguments"] = json.dumps(_ARGUMENTS)
    response = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": "mock"}
    response["status"] = "completed"
    response["output"] = [item | {"id": f"item_{number}", "status": "completed"}]
    return server.Http(200, response, _JSON)


def _write_message(request, tool, number):
    block = server.tool_use(tool, _ARGUMENTS, number) if tool else server.text_block(ANSWER)
    return [
        f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
        for event in server.blocks(block)
    ]
