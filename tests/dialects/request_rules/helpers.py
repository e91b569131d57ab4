"""Writes the same request for each API, from a short script."""

from toolchat.dialects import DIALECTS

APIS = ["chat", "responses", "messages"]
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}}
USER = {"role": "user", "content": "Where is A1?"}
ANSWER = {"role": "assistant", "content": "It has shipped."}


def calls(api, *ids, name="find", arguments='{"id": "A1"}', **fields):
    """Return the entries of a reply that has a call for each id."""
    function = {"name": name, "arguments": arguments}
    if api == "chat":
        made = [{"id": each, "type": "function", "function": function, **fields} for each in ids]
        return [{"role": "assistant", "content": None, "tool_calls": made}]
    if api == "responses":
        return [{"type": "function_call", "call_id": each, **function, **fields} for each in ids]
    made = [{"type": "tool_use", "id": each, "name": name, "input": {}, **fields} for each in ids]
    return [{"role": "assistant", "content": made}]


def result(api, call_id, content="shipped", **fields):
    if api == "chat":
        return {"role": "tool", "tool_call_id": call_id, "content": content, **fields}
    if api == "responses":
        return {"type": "function_call_output", "call_id": call_id, "output": content, **fields}
    block = {"type": "tool_result", "tool_use_id": call_id, "content": content, **fields}
    return {"role": "user", "content": [block]}


def history(api, script):
    """In a script, `user` and `answer` are messages, `[a,b]` is calls, and `a` is a result."""
    entries = []
    for word in script.split():
        if word.startswith("["):
            entries += calls(api, *word.strip("[]").split(","))
        else:
            entries.append({"user": USER, "answer": ANSWER}.get(word) or result(api, word))
    return entries


def tool(api, name="find", schema=SCHEMA, **fields):
    if api == "chat":
        return {"type": "function", "function": {"name": name, "parameters": schema, **fields}}
    if api == "responses":
        return {"type": "function", "name": name, "parameters": schema, **fields}
    return {"name": name, "input_schema": schema, **fields}


def request(api, entries=(USER,), **fields):
    limit = {"max_tokens": 100} if api == "messages" else {}
    return {"model": "m", **limit, DIALECTS[api].prompt_fields[-1]: list(entries), **fields}


def check(api, entries=(USER,), url="", **fields):
    return DIALECTS[api].check_request(request(api, entries, **fields), url)


def rules(api, entries=(USER,), url="", **fields):
    return [fault.rule for fault in check(api, entries, url, **fields)]


def follow(body, pointer):
    for step in pointer.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        body = body[int(key)] if isinstance(body, list) else body[key]
    return body
