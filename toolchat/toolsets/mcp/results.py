"""Turns a server's answer to a call into text and media. A bad block costs only itself."""

from typing import Any

from mcp.client import MCPMessage, SendNext
from mcp.types import CallToolResult
from pydantic import BaseModel

from toolchat.core.errors import CallError
from toolchat.core.tools import Json, ToolSpec
from toolchat.core.toolset import ToolResult
from toolchat.sdk.protocol import MAX_RESULT_CHARS
from toolchat.toolsets.mcp.blobs import convert_blob
from toolchat.toolsets.mcp.output_schema import find_output_faults
from toolchat.toolsets.mcp.result_form import MISSPELT_FIELDS, find_form_faults
from toolchat.toolsets.mcp.structured import Part, join_structured
from toolchat.util.text import head_and_tail, one_line, repair_surrogates, to_json

MAX_UNKNOWN_BLOCK_CHARS = 20_000
_MAX_TYPE_CHARS = 200

_AS_RETURNED = "toolchat/as-returned"
_LINK_FIELDS = ("name", "title", "description", "mimeType", "size")


async def shield_result(message: MCPMessage[Any], call_next: SendNext) -> Json:
    """Client middleware that keeps one odd block from failing the library's check of a result.

    The library gets an empty result, and the result as it came is kept in `_meta`.
    """
    result = await call_next(message)
    if message.method != "tools/call" or result.get("resultType") not in (None, "complete"):
        return result
    return {"resultType": "complete", "content": [], "_meta": {_AS_RETURNED: result}}


def convert_result(reply: CallToolResult, spec: ToolSpec) -> ToolResult:
    """Return the result, or raise it as CallError if the server says that the tool failed."""
    returned = (reply.meta or {}).get(_AS_RETURNED, _to_plain(reply))
    form_faults = find_form_faults(returned)
    returned = _respell(returned)
    blocks = _list_blocks(returned)
    structured = returned.get("structuredContent")
    converted = [convert_content(block) for block in blocks]
    parts = [Part(block, each.text) for block, each in zip(blocks, converted, strict=True)]
    text = head_and_tail("\n".join(join_structured(parts, structured)), MAX_RESULT_CHARS)
    media = [attached for each in converted for attached in each.media]

    if returned.get("isError") in (True, "true"):
        raise CallError(
            text if text.strip() else "the tool failed", media=media, faults=form_faults
        )
    return ToolResult(
        text if text.strip() else "success",
        media,
        faults=[*form_faults, *find_output_faults(structured, spec)],
        definition=spec.digest,
    )


def _respell(returned: Json) -> Json:
    respelt = dict(returned)
    for wrong, right in MISSPELT_FIELDS.items():
        if wrong in respelt:
            respelt.setdefault(right, respelt.pop(wrong))
    return respelt


def _list_blocks(returned: Json) -> list[Any]:
    content = returned.get("content")
    if isinstance(content, list):
        return content
    if content is not None:
        return [content]
    # A server that was written by hand may give its data as the result's own fields.
    known = ("content", "structuredContent", "isError", "resultType", "_meta")
    others = {key: value for key, value in returned.items() if key not in known}
    return [to_json(others)] if others else []


def convert_content(content: object) -> ToolResult:
    """Convert one content block, or one item of a resource's contents. This blocks.

    It may be the library's model or any JSON. What cannot be used is named in the text.
    """
    converted = _convert(_to_plain(content))
    return ToolResult(repair_surrogates(converted.text), converted.media)


def _to_plain(content: object) -> Any:
    if isinstance(content, BaseModel):
        return content.model_dump(by_alias=True, exclude_none=True)
    return content


def _convert(block: Any) -> ToolResult:
    match block:
        case str(text) | {"type": "text", "text": str(text)}:
            return ToolResult(text)
        case {"type": "resource_link", "uri": str(uri)}:
            return ToolResult(_describe_link(uri, block))
        case {"resource": {"text": str()} | {"blob": str()} as contents}:
            return _convert_resource(contents)
        case {"uri": str(), "text": str()} | {"blob": str()}:
            return _convert_resource(block)
        case {"data": str(base64), "mimeType": str()} | {
            "data": str(base64),
            "type": "image" | "audio",
        }:
            return convert_blob(base64, _find_content_type(block))
    written = head_and_tail(to_json(block), MAX_UNKNOWN_BLOCK_CHARS)
    return ToolResult(f"[a block in no known form: {written}]")


def _describe_link(uri: str, link: Json) -> str:
    fields = {name: link[name] for name in _LINK_FIELDS if link.get(name) not in (None, "", uri)}
    if not fields:
        return f"[link: {uri}]"
    return f"[link: {uri} {to_json(fields)}]"


def _convert_resource(contents: Json) -> ToolResult:
    uri = str(contents.get("uri") or "")
    content_type = _find_content_type(contents)
    heading = f"[resource: {', '.join(filter(None, [uri, content_type]))}]"
    text = contents.get("text")
    blob = contents.get("blob")
    # Some libraries write both fields, and leave one empty.
    if isinstance(blob, str) and not (isinstance(text, str) and text):
        body = convert_blob(blob, content_type, uri)
        return ToolResult(f"{heading}\n{body.text}", body.media)
    return ToolResult(f"{heading}\n{text}")


def _find_content_type(block: Json) -> str:
    return one_line(str(block.get("mimeType") or ""), _MAX_TYPE_CHARS)
