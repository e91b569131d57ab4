"""Builds the pieces of requests as other programs write them."""

from toolchat.core import events as ev
from toolchat.dialects import DIALECTS

CHAT, RESPONSES, MESSAGES = DIALECTS["chat"], DIALECTS["responses"], DIALECTS["messages"]
NATIVE_APIS = ["chat", "responses", "messages"]

SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}}
TOOLS = {
    "chat": {"type": "function", "function": {"name": "shop__find", "parameters": SCHEMA}},
    "responses": {"type": "function", "name": "shop__find", "parameters": SCHEMA},
    "messages": {"name": "shop__find", "input_schema": SCHEMA},
}


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def text(words, kind="text", **fields):
    return {"type": kind, "text": words, **fields}


def history_field(api):
    return DIALECTS[api].prompt_fields[-1]


def make_body(api, *history, **fields):
    return {"model": "m", history_field(api): list(history), "tools": [TOOLS[api]], **fields}


def read_parts(api, *history):
    return DIALECTS[api].read_request(make_body(api, *history)).parts


def write_calls(api, *ids):
    if api == "chat":
        function = {"name": "shop__find", "arguments": "{}"}
        calls = [{"id": each, "type": "function", "function": function} for each in ids]
        return [assistant(None, tool_calls=calls)]
    if api == "responses":
        call = {"type": "function_call", "name": "shop__find", "arguments": "{}"}
        return [call | {"call_id": each} for each in ids]
    block = {"type": "tool_use", "name": "shop__find", "input": {}}
    return [assistant([block | {"id": each} for each in ids])]


def write_results(api, results):
    pairs = results.items()
    if api == "chat":
        return [{"role": "tool", "tool_call_id": key, "content": value} for key, value in pairs]
    if api == "responses":
        kind = {"type": "function_call_output"}
        return [kind | {"call_id": key, "output": value} for key, value in pairs]
    kind = {"type": "tool_result"}
    return [user([kind | {"tool_use_id": key, "content": value} for key, value in pairs])]


def literal_call(call_id="a", name="shop__find", arguments="{}", number=0, **fields):
    return ev.Call(
        number=number, id=call_id, name=name, arguments=arguments, is_literal=True, **fields
    )
