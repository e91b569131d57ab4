"""Whole bodies of replies in each API, as bytes, with all the fields that an SDK wants."""

import json

from tests.support.server import blocks, delta, fragment, slices, thinking_block, tool_use

DONE = b"data: [DONE]\n\n"
FORMS = [(api, is_stream) for api in ("chat", "responses", "messages") for is_stream in (1, 0)]
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}


def frames(*events):
    """Write a stream. An event that has a type is named for it, and bytes go as they are."""
    return b"".join(event if isinstance(event, bytes) else _frame(event) for event in events)


def _frame(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def whole(data):
    return json.dumps(data).encode()


def as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def reply(api, *calls, text="Let me see.", stream=True):
    """Make a reply with some text and these (tool, arguments) calls, whose ids are c0, c1..."""
    return {"chat": _chat, "responses": _responses, "messages": _messages}[api](calls, text, stream)


def chat_call(name, arguments, call_id="c0"):
    function = {"name": name, "arguments": as_text(arguments)}
    return {"id": call_id, "type": "function", "function": function}


def chat_choices(*messages):
    choices = [
        {"index": index, "message": {"role": "assistant", **message}, "finish_reason": "stop"}
        for index, message in enumerate(messages)
    ]
    return whole({"id": "r1", "object": "chat.completion", "choices": choices})


def _chat(calls, text, stream):
    if not stream:
        listed = [chat_call(*call, f"c{index}") for index, call in enumerate(calls)]
        return chat_choices({"content": text, "tool_calls": listed or None})
    events = [delta(role="assistant", content=text)]
    for index, (name, arguments) in enumerate(calls):
        events.append(fragment(index, "", name, id=f"c{index}", type="function"))
        events += [fragment(index, piece) for piece in slices(as_text(arguments), 5)]
    events.append(delta("tool_calls" if calls else "stop"))
    head = {"id": "r1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return frames(*(head | event for event in events), DONE)


def function_call(name, arguments, call_id="c0", **more):
    item = {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": name}
    return item | {"arguments": as_text(arguments), "status": "completed"} | more


def response(*output, **more):
    return {"id": "resp_1", "object": "response", "status": "completed", "output": output} | more


def response_events(*output, **more):
    events = [{"type": "response.created", "response": response(status="in_progress")}]
    for index, item in enumerate(output):
        at = {"output_index": index}
        is_function = item["type"] == "function_call"
        opening = item | {"arguments": ""} if is_function else item
        events.append({"type": "response.output_item.added", **at, "item": opening})
        if is_function:
            about = {**at, "item_id": item["id"]}
            kind = "response.function_call_arguments"
            pieces = slices(item["arguments"], 5)
            events += [{"type": f"{kind}.delta", **about, "delta": piece} for piece in pieces]
            events.append({"type": f"{kind}.done", **about, "arguments": item["arguments"]})
        events.append({"type": "response.output_item.done", **at, "item": item})
    return [*events, {"type": "response.completed", "response": response(*output, **more)}]


def _responses(calls, text, stream):
    content = [{"type": "output_text", "text": text, "annotations": [], "logprobs": []}]
    message = {"type": "message", "id": "m1", "role": "assistant", "content": content}
    message["status"] = "completed"
    listed = [function_call(*call, f"c{index}") for index, call in enumerate(calls)]
    output = [REASONING, message, *listed]
    return frames(*response_events(*output)) if stream else whole(response(*output))


def _messages(calls, text, stream):
    listed = [tool_use(*call, f"c{index}") for index, call in enumerate(calls)]
    content = [thinking_block("Hm.", "signed"), {"type": "text", "text": text}, *listed]
    if stream:
        return frames(*blocks(*content, size=5))
    stop = "tool_use" if calls else "end_turn"
    return whole({"type": "message", "role": "assistant", "content": content, "stop_reason": stop})
