"""Reads another program's request to Chat Completions."""

from itertools import takewhile
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.foreign.content import read_string
from toolchat.dialects.foreign.parsed import ParsedRequest
from toolchat.dialects.foreign.reading import (
    PartCollector,
    is_instruction,
    join_instructions,
    read_tools,
    take_messages,
)
from toolchat.dialects.lenient import as_list, list_objects


def read_request(body: Json) -> ParsedRequest:
    messages = take_messages(body)
    instructions = list_instructions(body)
    parts = PartCollector()
    for position, message in enumerate(messages[len(instructions) :], len(instructions)):
        parts.position = position
        _read_message(message, parts)
    return ParsedRequest(
        model=read_string(body.get("model")),
        stream=body.get("stream") is True,
        effort=read_string(body.get("reasoning_effort")),
        system=join_instructions(instructions),
        parts=parts.finish(),
        positions=parts.positions,
        tools=read_tools(body.get("tools")) + read_tools(body.get("functions")),
    )


def list_instructions(body: Json) -> list[Json]:
    """List the messages at the start that make up the system prompt."""
    return list(takewhile(is_instruction, as_list(body.get("messages"))))


def _read_message(message: Any, parts: PartCollector) -> None:
    match message:
        case {"role": "assistant"}:
            _read_reply(message, parts)
        case {"role": "tool" | "function"}:
            parts.add_result(message.get("tool_call_id"), message.get("content"))
        case {"role": role}:
            parts.add_message(role, message.get("content"))
        case _:
            parts.add_unknown(message)


def _read_reply(message: Json, parts: PartCollector) -> None:
    parts.add_reasoning(_find_reasoning(message))
    for block in as_list(message.get("content")):
        match block:
            case {"type": "thinking", "thinking": thinking}:
                parts.add_reasoning(thinking)
            case _:
                parts.add_words(block)
    parts.add_words(message.get("refusal"))
    if message.get("audio"):
        parts.add_words({"type": "audio", "audio": message["audio"]})

    calls = as_list(message.get("tool_calls"))
    if not calls and message.get("function_call"):
        calls = [{"function": message["function_call"]}]
    for call in calls:
        _read_call(call, parts)


def _find_reasoning(message: Json) -> Any:
    """A server that uses several of these fields says the same in each."""
    for name in ("reasoning_content", "reasoning", "reasoning_text"):
        if isinstance(message.get(name), str) and message[name].strip():
            return message[name]
    details = list_objects(message.get("reasoning_details"))
    return [detail.get("text") or detail.get("summary") for detail in details]


def _read_call(call: Any, parts: PartCollector) -> None:
    match call:
        case {"custom": dict(custom)}:
            parts.add_call(call.get("id"), custom.get("name"), custom.get("input"), style="custom")
        case {"function": dict(function)} | dict(function):
            parts.add_call(call.get("id"), function.get("name"), function.get("arguments"))
        case _:
            parts.add_call(None, None, call)
