"""Changes another program's request to Chat Completions."""

from toolchat.core.tools import Json
from toolchat.dialects.bodies import Bodies, release_openai_choice
from toolchat.dialects.chat.messages import MessageWriter
from toolchat.dialects.chat.reader import list_instructions, read_request
from toolchat.dialects.parsed import ParsedRequest
from toolchat.dialects.reading import join_instructions
from toolchat.dialects.request import Request


class ChatBodies(Bodies):
    def read(self, body: Json) -> ParsedRequest:
        return read_request(body)

    def read_system_prompt(self, body: Json) -> str:
        return join_instructions(list_instructions(body))

    def set_system_prompt(self, body: Json, prompt: str) -> Json:
        instructions = list_instructions(body)
        messages = body["messages"][len(instructions) :]
        if prompt:
            first = instructions[0] if instructions else {"role": "system"}
            messages.insert(0, first | {"content": prompt})
        return body | {"messages": messages}

    def extend(self, body: Json, request: Request) -> Json:
        added = MessageWriter(request).write("")
        if body.get("functions") and not body.get("tools"):
            added = _write_as_functions(added)
        return body | {"messages": body["messages"] + added}

    def add_results(self, body: Json, request: Request) -> Json:
        written = MessageWriter(request).write("")
        if not any(call["id"] for call in written[0]["tool_calls"]) and body.get("functions"):
            written = _write_as_functions(written)
        return body | {"messages": body["messages"] + written[1:]}

    def release_choice(self, body: Json) -> Json:
        released = release_openai_choice(body)
        if isinstance(body.get("function_call"), dict):
            released["function_call"] = "auto"
        return released


def _write_as_functions(messages: list[Json]) -> list[Json]:
    """The first form of the API has one call to a reply, and its result goes by its name."""
    rewritten = []
    name = None
    for message in messages:
        match message:
            case {"tool_calls": [{"function": function}], **others}:
                name = function["name"]
                rewritten.append(others | {"function_call": function})
            case {"role": "tool"} if name is not None:
                rewritten.append({"role": "function", "name": name, "content": message["content"]})
                name = None
            case _:
                rewritten.append(message)
    return rewritten
