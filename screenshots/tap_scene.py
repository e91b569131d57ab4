"""The picture of a tap: a real agent on the `openai` SDK, with one of its calls held."""

import json
import os
import sys
from contextlib import asynccontextmanager, chdir
from pathlib import Path

from tests.support.server import Http
from tests.ui.tap.driving import tapped

AGENT = """\
import json

from openai import OpenAI

ORDERS = {"A1042": "paid, not shipped"}
TOOLS = {
    "find_orders": (["email"], lambda email: json.dumps(list(ORDERS))),
    "get_order": (["id"], lambda id: ORDERS[id]),
    "cancel_order": (["id", "reason"], lambda id, reason: "cancelled"),
}


def define(name, fields):
    schema = {"type": "object", "properties": {field: {"type": "string"} for field in fields}}
    return {"type": "function", "function": {"name": name, "parameters": schema}}


def ask(messages, **more):
    reply = OpenAI().chat.completions.create(model="scripted", messages=messages, **more)
    return reply.choices[0].message


print("INFO  ticket 7731 from ada@example.com")
topic = ask([{"role": "user", "content": "Classify ticket 7731."}]).content
print("INFO  classified as", topic)
messages = [{"role": "user", "content": "Please cancel my teapot. Ada (ada@example.com)"}]
while True:
    message = ask(messages, tools=[define(name, tool[0]) for name, tool in TOOLS.items()])
    messages.append(message)
    for call in message.tool_calls:
        print("INFO  running", call.function.name, call.function.arguments)
        result = TOOLS[call.function.name][1](**json.loads(call.function.arguments))
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
"""


def reply(tokens_in, text=None, name=None, **arguments):
    message = {"role": "assistant", "content": text}
    if name is not None:
        function = {"name": name, "arguments": json.dumps(arguments)}
        message["tool_calls"] = [{"id": f"call_{name}", "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if name else "stop"}
    usage = {"prompt_tokens": tokens_in, "completion_tokens": 24}
    return Http(200, {"choices": [choice], "usage": usage}, {"Content-Type": "application/json"})


@asynccontextmanager
async def holding_a_call(world, size):
    world.write("agent.py", AGENT)
    world.variables["OPENAI_API_KEY"] = "none"
    world.variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    remark = "It has not shipped yet, so I can cancel it."
    world.server.play(
        reply(210, "cancellation"),
        reply(640, "I will look for your order first.", "find_orders", email="ada@example.com"),
        reply(690, name="get_order", id="A1042"),
        reply(750, remark, "cancel_order", id="A1042", reason="the customer asked"),
    )
    rules = {"ask": "all", "allow": ("find_*", "get_*")}
    with chdir(world.folder):
        async with tapped(world, ("python", "agent.py"), size, **rules) as ui:
            await ui.wait_for_approval()
            yield ui
