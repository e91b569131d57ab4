"""Records the replies in `tests/fixtures/recorded` again: `python -m tests.real_servers.record`.

The requests are written out here and the bytes are saved as they came, so no dialect has a part in
the data that it is tested on.
"""

import json
import tempfile
from itertools import product
from pathlib import Path

import httpx2

from tests.support.real_servers import run_llama_server, run_ollama
from toolchat.config.local_profile import SMALL_LOCAL_MODEL

RECORDED = Path(__file__).parent.parent / "fixtures" / "recorded"

SYSTEM = "Use the tools. Answer briefly."
QUESTION = {"role": "user", "content": "What is the weather in Tromsø and in Lima?"}
NAME = "weather__current"
TOOL = {"name": NAME, "description": "Get the weather in one city."}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
PAST_CALLS = [
    ("call_1", {"city": "Tromsø"}, "Tromsø: -3 °C"),
    ("call_2", {"city": "Lima"}, "Lima: 17 °C"),
]


def write_chat_body(has_results):
    messages = [{"role": "system", "content": SYSTEM}, QUESTION]
    if has_results:
        calls = []
        messages.append({"role": "assistant", "tool_calls": calls})
        for call_id, arguments, result in PAST_CALLS:
            function = {"name": NAME, "arguments": json.dumps(arguments)}
            calls.append({"id": call_id, "type": "function", "function": function})
            messages.append({"role": "tool", "tool_call_id": call_id, "content": result})
    tool = {"type": "function", "function": TOOL | {"parameters": SCHEMA}}
    return {"messages": messages, "tools": [tool], "stream_options": {"include_usage": True}}


def write_responses_body(has_results):
    items = [QUESTION]
    if has_results:
        for call_id, arguments, _ in PAST_CALLS:
            call = {"call_id": call_id, "name": NAME, "arguments": json.dumps(arguments)}
            items.append({"type": "function_call", **call})
        for call_id, _, result in PAST_CALLS:
            items.append({"type": "function_call_output", "call_id": call_id, "output": result})
    tool = TOOL | {"type": "function", "parameters": SCHEMA}
    return {"instructions": SYSTEM, "input": items, "tools": [tool]}


def write_messages_body(has_results):
    messages = [QUESTION]
    if has_results:
        calls = []
        results = []
        for call_id, arguments, result in PAST_CALLS:
            calls.append({"type": "tool_use", "id": call_id, "name": NAME, "input": arguments})
            results.append({"type": "tool_result", "tool_use_id": call_id, "content": result})
        messages += [{"role": "assistant", "content": calls}, {"role": "user", "content": results}]
    tool = TOOL | {"input_schema": SCHEMA}
    return {"system": SYSTEM, "messages": messages, "tools": [tool], "max_tokens": 200}


APIS = {
    "chat": ("/chat/completions", write_chat_body),
    "responses": ("/responses", write_responses_body),
    "messages": ("/messages", write_messages_body),
}


def record(server):
    folder = RECORDED / server.profile
    folder.mkdir(parents=True, exist_ok=True)
    for api, step, suffix in product(APIS, ["calls", "answer"], ["sse", "json"]):
        path, write_body = APIS[api]
        body = write_body(has_results=step == "answer")
        body |= {"model": SMALL_LOCAL_MODEL, "temperature": 0, "stream": suffix == "sse"}
        response = httpx2.post(server.url + path, json=body, timeout=300, trust_env=False)
        (folder / f"{api}-{step}.{suffix}").write_bytes(response.raise_for_status().content)


def main():
    for run_server in (run_llama_server, run_ollama):
        with tempfile.TemporaryDirectory() as home, run_server(Path(home)) as server:
            record(server)


if __name__ == "__main__":
    main()
