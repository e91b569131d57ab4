"""Finds a reply's calls to the tools that an API defines and the program runs, such as `shell`.

Only another program's request has such a tool, so a decoder takes them for the provider's own.
"""

from dataclasses import replace

from toolchat.core import events as ev
from toolchat.dialects.writing.past_calls import CLIENT_ITEM
from toolchat.util.text import to_json


def add_client_calls(reply: ev.ReplyEnded, first_call: int) -> ev.ReplyEnded:
    """Move such calls from `hosted` to the end of `calls`."""
    if "items" not in reply.opaque:  # Only Responses has such tools.
        return reply
    from toolchat.dialects.responses.client_tools import (
        is_client_call,
        name_client_tool,
        read_client_arguments,
    )

    items = list(filter(is_client_call, reply.opaque["items"]))
    calls = list(reply.calls)
    number = max((call.number + 1 for call in calls), default=first_call)
    for offset, item in enumerate(items):
        call = ev.Call(
            number=number + offset,
            index=len(calls),
            id=str(item.get("call_id") or ""),
            name=name_client_tool(item),
            arguments=to_json(read_client_arguments(item)),
            opaque={CLIENT_ITEM: item["type"]},
            is_literal=True,
        )
        calls.append(call)
    kinds = {item["type"] for item in items}
    hosted = [(kind, details) for kind, details in reply.hosted if kind not in kinds]
    return replace(reply, calls=calls, hosted=hosted)


def is_to_client_tool(call: ev.Call) -> bool:
    return CLIENT_ITEM in call.opaque
