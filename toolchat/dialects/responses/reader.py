"""Reads another program's request to Responses."""

from typing import Any

from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.foreign.content import describe, join_texts, read_prompt, read_string
from toolchat.dialects.foreign.parsed import ParsedRequest, RequestError
from toolchat.dialects.foreign.reading import (
    PartCollector,
    is_instruction,
    join_instructions,
    read_effort,
    read_tools,
)
from toolchat.dialects.lenient import as_list, list_objects
from toolchat.dialects.responses.client_tools import (
    is_client_call,
    is_client_output,
    name_client_tool,
    read_client_arguments,
    read_client_output,
    read_client_tools,
)

# With one of the others, a request needs no input.
_HISTORY_FIELDS = ("input", "previous_response_id", "conversation")
_HOSTED_TYPES = ("item_reference", "mcp_list_tools", "mcp_approval_request", "program")


def read_request(body: Json) -> ParsedRequest:
    if not isinstance(body.get("input"), str | list | None):
        raise RequestError("The request's `input` is neither a string nor a list.")
    has_stored_prompt = isinstance(body.get("prompt"), dict)  # The old Completions API's is text.
    if all(body.get(name) is None for name in _HISTORY_FIELDS) and not has_stored_prompt:
        raise RequestError("The request has no `input`.")

    items = list_items(body)
    instructions = find_instructions(body)
    reader = _ItemReader()
    for position, item in enumerate(items):
        if position not in instructions:
            reader.parts.position = position
            reader.read(item)
    return ParsedRequest(
        model=read_string(body.get("model")),
        stream=body.get("stream") is True,
        effort=read_effort(body.get("reasoning")),
        system=read_system_prompt(body),
        parts=reader.parts.finish(),
        positions=reader.parts.positions,
        tools=_read_all_tools(body, items),
        client_tools=read_client_tools(list_objects(body.get("tools"))),
        previous_reply=read_string(body.get("previous_response_id")),
        held_conversation=_read_conversation(body),
        is_background=bool(body.get("background")),
    )


def list_items(body: Json) -> list[Any]:
    items = body.get("input")
    if isinstance(items, str):
        return [{"role": "user", "content": items}]
    return as_list(items)


def find_instructions(body: Json) -> dict[int, Json]:
    """Find the messages that are a part of the system prompt, by their positions."""
    if body.get("previous_response_id") or body.get("conversation"):
        return {}  # The history has begun before this input.
    found = {}
    for position, item in enumerate(list_items(body)):
        if is_instruction(item):
            found[position] = item
        elif not _is_list_of_tools(item):
            break
    return found


def read_system_prompt(body: Json) -> str:
    instructions = read_prompt(body.get("instructions"))
    return join_texts([instructions, join_instructions(find_instructions(body).values())])


def _is_list_of_tools(item: Any) -> bool:
    return isinstance(item, dict) and item.get("type") == "additional_tools"


def _read_conversation(body: Json) -> str:
    conversation = body.get("conversation")
    if isinstance(conversation, dict):
        conversation = conversation.get("id")
    return read_string(conversation)


def _read_all_tools(body: Json, items: list[Any]) -> list[ToolSpec]:
    specs = read_tools(body.get("tools"))
    names = {spec.name for spec in specs}
    for item in items:
        match item:
            case {"type": "additional_tools" | "tool_search_output", "tools": entries}:
                added = [spec for spec in read_tools(entries) if spec.name not in names]
                names.update(spec.name for spec in added)
                specs += added
    return specs


class _ItemReader:
    def __init__(self) -> None:
        self.parts = PartCollector()
        self._hosted_ids: set[str] = set()

    def read(self, item: Any) -> None:
        parts = self.parts
        match item:
            case {"type": "additional_tools"}:
                pass
            case {"type": str(kind)} if kind != "message":
                self._read_typed(kind, item)
            case {"role": "assistant"}:
                parts.add_words(item.get("content"))
            case {"role": role}:
                parts.add_message(role, item.get("content"))
            case {"id": reference} if item.get("type") is None:
                parts.add_hosted("item_reference", read_string(reference))
            case _:
                parts.add_unknown(item)

    def _read_typed(self, kind: str, item: Json) -> None:
        parts = self.parts
        # The output of `local_shell` is documented with the call's id under `id`.
        call_id = read_string(item.get("call_id") or item.get("id"))
        name = item.get("name")
        namespace = item.get("namespace")
        if kind == "function_call":
            parts.add_call(call_id, name, item.get("arguments"), namespace=namespace)
        elif kind == "custom_tool_call":
            parts.add_call(call_id, name, item.get("input"), namespace=namespace, style="custom")
        elif kind in ("function_call_output", "custom_tool_call_output"):
            parts.add_result(item.get("call_id"), item.get("output"))
        elif kind == "reasoning":
            parts.add_reasoning([item.get("summary"), item.get("content")])
        elif is_client_call(item):
            parts.add_call(call_id, name_client_tool(item), read_client_arguments(item))
        elif is_client_output(item) and call_id not in self._hosted_ids:
            is_error = item.get("status") == "failed"
            parts.add_result(call_id, read_client_output(item), is_error=is_error)
        elif kind in _HOSTED_TYPES or kind.endswith(("_call", "_output")):
            self._hosted_ids.add(call_id)
            parts.add_hosted(kind, describe(item))
        elif "role" in item and "content" in item:
            self.read(item | {"type": "message"})
        else:
            parts.add_unknown(item)
