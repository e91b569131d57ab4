"""Requests for each API, and a check of their form that shares no code with toolchat."""

import json
import re

APIS = ("chat", "responses", "messages")
BAD_PATTERN = "^[\\w.]{1,3000}$"


def make_schema(**more):
    address = {"type": "object", "properties": {"city": {"type": "string", "minLength": 1}}}
    properties = {
        "id": {"type": "string", "description": "Its id."},
        "address": {"$ref": "#/$defs/Address"},
        "count": {"anyOf": [{"type": "integer", "minimum": 0}, {"type": "null"}]},
    } | more
    definitions = {"Address": address}
    required = list(properties)
    return {"type": "object", "properties": properties, "required": required, "$defs": definitions}


def make_tool(api, name, **properties):
    fields = {"name": name, "description": f"Does {name}."}
    schema = make_schema(**properties)
    if api == "messages":
        return fields | {"input_schema": schema}
    if api == "responses":
        return {"type": "function", **fields, "strict": False, "parameters": schema}
    return {"type": "function", "function": fields | {"parameters": schema}}


def make_round(api, results):
    """Make a signed reply with a call for each id in `results`, and those results."""
    if api == "chat":
        function = {"name": "tool_0", "arguments": '{"id": "A1"}'}
        calls = [{"id": each, "type": "function", "function": function} for each in results]
        answers = [
            {"role": "tool", "tool_call_id": each, "content": text}
            for each, text in results.items()
        ]
        return [{"role": "assistant", "reasoning_content": "Hm.", "tool_calls": calls}, *answers]
    if api == "responses":
        call = {"type": "function_call", "name": "tool_0", "arguments": '{"id": "A1"}'}
        answers = [
            {"type": "function_call_output", "call_id": each, "output": text}
            for each, text in results.items()
        ]
        reasoning = {"type": "reasoning", "summary": [], "encrypted_content": "Hm."}
        return [reasoning, *(call | {"call_id": each} for each in results), *answers]
    use = {"type": "tool_use", "name": "tool_0", "input": {"id": "A1"}}
    blocks = [{"type": "thinking", "thinking": "Hm.", "signature": "sig"}]
    blocks += [use | {"id": each} for each in results]
    answers = [
        {"type": "tool_result", "tool_use_id": each, "content": text}
        for each, text in results.items()
    ]
    return [{"role": "assistant", "content": blocks}, {"role": "user", "content": answers}]


def make_body(api, tools=60, turns=5, **fields):
    history = []
    for turn in range(turns):
        history.append({"role": "user", "content": f"Question {turn}."})
        history += make_round(api, {f"c{turn}{each}": f"Result {turn}{each}." for each in "ab"})
        history.append({"role": "assistant", "content": f"Answer {turn}."})
    history.append({"role": "user", "content": "The last question."})
    body = {"model": "mock", "stream": True, "temperature": 1}
    if api == "messages":
        body["max_tokens"] = 1000
    if tools:
        body["tools"] = [make_tool(api, f"tool_{number}") for number in range(tools)]
    return body | {"input" if api == "responses" else "messages": history} | fields


def add_bad_pattern(api, body, position):
    code = {"type": "string", "description": "The code.", "pattern": BAD_PATTERN}
    body["tools"][position] = make_tool(api, f"tool_{position}", code=code)


def history_of(body):
    return body.get("messages") or body["input"]


def follow(body, pointer):
    for key in pointer.split("/")[1:]:
        body = body[int(key)] if isinstance(body, list) else body[key]
    return body


def assert_well_formed(body):
    history = history_of(body)
    assert history[0].get("role") in ("user", "system")
    # Each id is there once for the call and once for its result, and each reply keeps its thought.
    ids = re.findall(r'"(c\d+[ab])"', json.dumps(history))
    assert all(ids.count(each) == 2 for each in ids)
    assert json.dumps(history).count('"Hm."') == len({each[:-1] for each in ids})
    assert body.get("tools") != []
    tools = [tool.get("function", tool) for tool in body.get("tools", [])]
    if "tool_choice" in body:
        choice = body["tool_choice"]
        assert choice.get("function", choice)["name"] in [tool["name"] for tool in tools]
    for tool in tools:
        schema = tool.get("parameters") or tool["input_schema"]
        assert set(schema.get("required", ())) <= set(schema["properties"])
        for name in re.findall(r"#/\$defs/(\w+)", json.dumps(schema)):
            assert name in schema["$defs"]
