"""Changes another program's request to Chat Completions."""

from collections.abc import Sequence
from itertools import takewhile

from toolchat.core.tools import Json
from toolchat.dialects.chat.messages import MessageWriter
from toolchat.dialects.chat.reader import list_instructions, read_request
from toolchat.dialects.chat.tools import write_tool_choice
from toolchat.dialects.foreign.bodies import Bodies, cut_messages, release_openai_choice
from toolchat.dialects.foreign.parsed import ParsedRequest, Part
from toolchat.dialects.foreign.reading import is_instruction, join_instructions, list_blocks
from toolchat.dialects.lenient import list_objects
from toolchat.dialects.paths import set_at
from toolchat.dialects.schemas.basics import omit
from toolchat.dialects.writing.request import Request, write_control_fields

_OWN_FIELDS = ("functions", "max_completion_tokens", "response_format", "stream_options")
_OWN_BLOCKS = ("image_url", "input_audio", "file")


class ChatBodies(Bodies):
    def is_marked(self, body: Json) -> bool:
        messages = list_objects(body.get("messages"))
        return (
            any(name in body for name in _OWN_FIELDS)
            or any("function" in tool for tool in list_objects(body.get("tools")))
            or any(message.get("role") in ("tool", "function") for message in messages)
            or any("tool_calls" in message for message in messages)
            or any(block.get("type") in _OWN_BLOCKS for block in list_blocks(body))
        )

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
        added = MessageWriter.write(request)
        if body.get("functions") and not body.get("tools"):
            added = _write_as_functions(added)
        return body | {"messages": body["messages"] + added}

    def add_results(self, body: Json, request: Request) -> Json:
        written = MessageWriter.write(request)
        if not any(call["id"] for call in written[0]["tool_calls"]) and body.get("functions"):
            written = _write_as_functions(written)
        # Servers refuse an instruction between a call and its result.
        messages = body["messages"]
        end = len(messages) - len(list(takewhile(is_instruction, reversed(messages))))
        return body | {"messages": messages[:end] + written[1:] + messages[end:]}

    def release_choice(self, body: Json) -> Json:
        released = release_openai_choice(body)
        if isinstance(body.get("function_call"), dict):
            released["function_call"] = "auto"
        return released

    def set_controls(self, body: Json, request: Request) -> Json:
        return body | write_control_fields(request, write_tool_choice(request))

    def set_effort(self, body: Json, effort: str) -> Json:
        return body | {"reasoning_effort": effort} if effort else omit(body, "reasoning_effort")

    def set_result(self, body: Json, position: int, earlier: int, text: str) -> Json:
        return body | {"messages": set_at(body["messages"], (position, "content"), text)}

    def cut(self, body: Json, position: int, kept: Sequence[Part]) -> Json:
        return body | {"messages": cut_messages(body["messages"], position, kept)}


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
