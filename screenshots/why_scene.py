"""The picture of Why: a program's request, in which one call has lost its result."""

import json

from tests.support.server import refusal

ORDER = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}


def call(call_id, order):
    function = {"name": "get_order", "arguments": json.dumps({"id": order})}
    return {"id": call_id, "type": "function", "function": function}


REQUEST = {
    "model": "scripted",
    "messages": [
        {"role": "user", "content": "Where are A1042 and A1043?"},
        {"role": "assistant", "tool_calls": [call("call_1", "A1042"), call("call_2", "A1043")]},
        {"role": "tool", "tool_call_id": "call_1", "content": "shipped on Monday"},
        {"role": "user", "content": "Hello?"},
    ],
    "tools": [{"type": "function", "function": {"name": "get_order", "parameters": ORDER}}],
}


def script_refusal(world):
    """Return the request's file."""
    world.server.play(refusal(400, "Bad request"))
    return world.write("request.json", json.dumps(REQUEST))


async def ask_why(ui):
    await ui.see("Bad request")
    await ui.wait_until_idle()
    await ui.press("f12")
    await ui.see("missing-result")
