"""The blocks and rounds that the tests of Messages share."""

from dataclasses import replace

from tests.dialects.helpers import HERE, decode
from tests.support.server import thinking_block, tool_use
from toolchat.core import events as ev
from toolchat.core.history import Round

SEARCH = {"type": "server_tool_use", "id": "s", "name": "search", "input": {"query": "echo"}}
FOUND = {
    "type": "tool_search_tool_result",
    "tool_use_id": "s",
    "content": {"tool_references": [{"type": "tool_reference", "tool_name": "lab__echo"}]},
}
CALL = tool_use("lab.echo", {"text": "hi"})
THOUGHT = thinking_block("hm", "S")


def round_of(events, origin=HERE):
    reply = replace(decode(events, "messages"), origin=origin)
    results = {call.number: ev.CallEnded(call.number, "done", "hi") for call in reply.calls}
    return Round(reply, results=results)
