"""A program's session with fixed times, in which the model and then the app are at fault."""

import json

from tests.support.server import asking, sse
from toolchat.core import events as ev
from toolchat.sessions.bodies import make_diff, split_body

URL = "https://llm.example.com/v1/chat/completions"
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "get_order", "parameters": SCHEMA}}]
USER = {"role": "user", "content": "Where is A1?"}
ORPHAN = {"role": "tool", "tool_call_id": "c9", "content": "[/odd] shipped"}
REFUSAL = "HTTP 400: Bad request."


def request(*messages, first_call=1, tools=TOOLS):
    body = {"model": "their-model", "stream": True, "messages": messages, "tools": tools}
    return ev.RequestSent(
        url=URL,
        api="chat",
        model="their-model",
        first_call=first_call,
        body=make_diff([], split_body(body)),
    )


def received(text):
    return ev.StreamReceived([(0.5, text)])


def refused(sent):
    return [
        (3, sent),
        (4, received(json.dumps({"error": {"message": "Bad request."}}))),
        (4, ev.ReplyEnded(ending="failed", problem=REFUSAL, seconds=1)),
        (4, ev.TurnEnded("failed", REFUSAL)),
    ]


INVENTED = ev.Call(number=1, id="c0", name="teleport", arguments="{}")
TROUBLED = [
    (0, ev.TurnStarted("Where is A1?")),
    (0, request(USER)),
    (1, received(sse(asking(("teleport", {}))) + "data: [DONE]\n\n")),
    (1, ev.ReplyEnded(calls=[INVENTED], seconds=1)),
    (2, ev.CallEnded(1, "invalid", "[error] there is no tool teleport.")),
    *refused(request(USER, ORPHAN, first_call=2)),
]
