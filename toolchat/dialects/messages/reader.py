"""Reads another program's request to Messages."""

from itertools import groupby
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.foreign.content import read_prompt, read_string, shorten
from toolchat.dialects.foreign.parsed import ParsedRequest
from toolchat.dialects.foreign.reading import PartCollector, read_effort, read_tools, take_messages
from toolchat.dialects.lenient import as_list
from toolchat.dialects.messages.blocks import is_hosted_call, is_hosted_result


def read_request(body: Json) -> ParsedRequest:
    parts = PartCollector()
    for position, message in enumerate(take_messages(body)):
        parts.position = position
        match message:
            case {"role": "assistant"}:
                _read_reply(as_list(message.get("content")), parts)
            case {"role": role}:
                _read_message(role, as_list(message.get("content")), parts)
            case _:
                parts.add_unknown(message)
    return ParsedRequest(
        model=read_string(body.get("model")),
        stream=body.get("stream") is True,
        effort=read_effort(body.get("output_config")),
        system=read_prompt(body.get("system")),
        parts=parts.finish(),
        positions=parts.positions,
        tools=read_tools(body.get("tools")),
    )


def _read_message(role: Any, blocks: list[Any], parts: PartCollector) -> None:
    others = []
    for block in blocks:
        match block:
            case {"type": "tool_result"}:
                is_error = block.get("is_error") is True
                parts.add_result(block.get("tool_use_id"), block.get("content"), is_error=is_error)
            case _:
                others.append(block)
    if others or not blocks:
        parts.add_message(role, others)


def _read_reply(blocks: list[Any], parts: PartCollector) -> None:
    for block in _join_cited(blocks) or [""]:
        match block:
            case {"type": "tool_use"}:
                parts.add_call(block.get("id"), block.get("name"), block.get("input"))
            case {"type": "thinking" | "redacted_thinking"}:
                parts.add_reasoning(block.get("thinking"))
            case dict() if is_hosted_call(block):
                parts.add_hosted(block.get("name") or block["type"], shorten(block.get("input")))
            case dict() if is_hosted_result(block):
                parts.add_hosted(block["type"], shorten(block.get("content")))
            case _:
                parts.add_words(block)


def _join_cited(blocks: list[Any]) -> list[Any]:
    """Citations split one paragraph into blocks, so only another kind of block ends it."""
    joined: list[Any] = []
    for is_text, run in groupby(blocks, _is_text):
        if is_text:
            joined.append("".join(block["text"] for block in run))
        else:
            joined += run
    return joined


def _is_text(block: Any) -> bool:
    match block:
        case {"type": "text", "text": str()}:
            return True
    return False
