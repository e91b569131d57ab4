"""Turns a server's answer to a call into text and media."""

from mcp.types import (
    BlobResourceContents,
    CallToolResult,
    ContentBlock,
    EmbeddedResource,
    ResourceLink,
    TextContent,
    TextResourceContents,
)

from toolchat.core.errors import CallError
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ToolResult
from toolchat.sdk.protocol import MAX_RESULT_CHARS, parse_media_type
from toolchat.toolsets.media import create_media
from toolchat.util.text import head_and_tail, repair_surrogates, to_json

# Models can take these media types.
_USABLE_TYPES = ("image/", "application/pdf")


def convert_result(reply: CallToolResult, spec: ToolSpec) -> ToolResult:
    """Return the result, or raise it as CallError if the server says that the tool failed."""
    parts = [_convert_block(block) for block in reply.content]
    if not parts and reply.structured_content is not None:
        parts.append(ToolResult(to_json(reply.structured_content)))

    text = repair_surrogates("\n".join(part.text for part in parts))
    if not text.strip():
        text = "success"
    text = head_and_tail(text, MAX_RESULT_CHARS)
    if reply.is_error:
        raise CallError(text if reply.content else "the tool failed")

    media = []
    for part in parts:
        media += part.media
    return ToolResult(text, media)


def _convert_block(block: ContentBlock) -> ToolResult:
    content = block.resource if isinstance(block, EmbeddedResource) else block
    if isinstance(content, TextContent | TextResourceContents):
        return ToolResult(content.text)
    if isinstance(content, ResourceLink):
        return ToolResult(f"[link: {content.uri}]")
    if isinstance(content, BlobResourceContents):
        return _convert_binary(content.blob, content.mime_type)
    return _convert_binary(content.data, content.mime_type)


def _convert_binary(base64: str, media_type: str | None) -> ToolResult:
    media_type = parse_media_type(media_type or "") or "application/octet-stream"
    label = f"{media_type}, {len(base64.rstrip('=')) * 3 // 4:,} bytes"
    if not media_type.startswith(_USABLE_TYPES):
        return ToolResult(f"[{label}, left out]")
    try:
        return ToolResult(f"[{label}]", [create_media(media_type, base64, "file")])
    except ValueError as error:
        return ToolResult(f"[{label}, left out: {error}]")
