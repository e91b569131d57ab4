"""A program's request, and sessions that begin with it."""

import json

from toolchat.core import events as ev
from toolchat.dialects import DIALECTS
from toolchat.engine.quoting import end_open_calls, quote_parts
from toolchat.sessions.trace import CallStep, MessageStep

PARAMETERS = {"type": "object", "properties": {"id": {"type": "string"}}}
TOOLS = [
    {
        "type": "function",
        "function": {"name": name, "description": "Old.", "parameters": PARAMETERS},
    }
    for name in ("get_order", "shop__refund")
]
CALL = {"id": "x1", "type": "function", "function": {"name": "get_order", "arguments": "{}"}}
MESSAGES = [
    {"role": "system", "content": "You run the shop."},
    {"role": "user", "content": "Where is A0?", "name": "ada"},
    {"role": "assistant", "content": None, "tool_calls": [CALL], "signature": "s"},
    {"role": "tool", "tool_call_id": "x1", "content": "lost"},
    {"role": "assistant", "content": "It is lost."},
    {"role": "user", "content": "And A1?"},
]
REQUEST = {"model": "theirs", "messages": MESSAGES, "tools": TOOLS, "stream": True, "seed": 1}
GET = ("get_order", {"id": "A1"})


def request_with(messages):
    return REQUEST | {"messages": messages}


def user(text):
    return {"role": "user", "content": text}


def launch_options(world, body=REQUEST, stub="shipped"):
    return {
        "request": world.write("request.json", json.dumps(body)),
        "stubs": world.write("stubs.toml", f'[[stub]]\ntool = "get_order"\nresult = "{stub}"\n'),
        "model": None,
        "tools": (),
    }


async def load(world, body=REQUEST, **options):
    conversation = await world.conversation(**launch_options(world, body) | options)
    await world.workspace.open_request(conversation)
    return conversation


async def resume(world, session_id, **options):
    """Open a session in a new launch, which has no request file."""
    await world.close()
    (world.folder / "request.json").unlink(missing_ok=True)
    conversation = await world.conversation(**{"model": None, "tools": ()} | options)
    info = await world.workspace.sessions.find(session_id)
    await world.workspace.resume(conversation, info, at_launch=True)
    return conversation


async def store_tapped(world, *bodies, api="chat"):
    """Store a session as the tap does. Each body's history holds the reply to the one before."""
    workspace = await world.open(tools=())
    session = workspace.sessions.new_log(world.folder, lambda event: None)
    masker = workspace.settings.environment.masker
    known = 0
    for body in bodies:
        parts = DIALECTS["chat"].read_request(body).parts
        if known:
            calls = [
                ev.Call(**vars(call) | {"number": number})
                for number, call in enumerate(parts[known].calls, session.history.next_call_number)
            ]
            session.emit(ev.ReplyEnded(text=parts[known].text, calls=calls))
            known += 1
        quote_parts(session, parts[known:], masker)
        known = len(parts)
        sent = ev.RequestSent(
            url="http://127.0.0.1:9/v1/chat/completions",
            api=api,
            model=body["model"],
            first_call=session.history.next_call_number,
            body=session.encode_body(body).diff,
            sender="program",
        )
        session.emit(sent)
    last_call = ev.Call(number=9, id="x9", name="shop__refund", arguments="{}", is_literal=True)
    session.emit(ev.ReplyEnded(calls=[last_call]))
    end_open_calls(session)
    session.emit(ev.TurnEnded("done"))
    await session.close()
    return session.id


async def read_trace(world, conversation):
    return await world.workspace.sessions.read_trace(conversation.status.info.id)


def first_call(trace):
    return next(step for step in trace.steps if isinstance(step, CallStep))


def user_steps(trace):
    steps = [step for step in trace.steps if isinstance(step, MessageStep)]
    return [step for step in steps if step.speaker == "user"]


def bodies(world):
    return [json.loads(body) for body in world.server.bodies]
