"""Turns a host's replies into toolchat's own values.

A plugin shares its process with the host's code, so nothing that the host has checked is relied on.
"""

import re
from dataclasses import replace

from toolchat.core.errors import CallError
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ToolResult
from toolchat.sdk.api import Preview
from toolchat.sdk.protocol import MAX_RESULT_CHARS, TOOL_NAME, Returned, ToolDescription
from toolchat.toolsets.media import create_media
from toolchat.toolsets.schemas import UnusableSchemaError, mend_schema
from toolchat.util.text import head_and_tail, repair_surrogates


def to_text(text: str) -> str:
    return repair_surrogates(head_and_tail(text, MAX_RESULT_CHARS))


def to_preview(preview: Preview) -> Preview:
    return Preview(to_text(preview.text), to_text(preview.language), to_text(preview.note))


def to_result(returned: Returned, printed: str) -> ToolResult:
    try:
        media = [
            create_media(each.media_type, each.base64, each.name) for each in returned.attachments
        ]
    except ValueError as error:
        raise CallError(f"the tool ran, but its attachment is unusable: {error}", printed) from None
    text = to_text(returned.text) if returned.text.strip() else "(empty)"
    return ToolResult(text, media, printed, to_text(returned.outcome))


def to_spec(tool: ToolDescription, namespace: str) -> ToolSpec:
    if not re.fullmatch(rf"{re.escape(namespace)}\.{TOOL_NAME}", tool.name):
        raise CallError(f"{tool.name!r} cannot be the name of one of its tools")
    if not tool.timeout > 0:
        raise CallError(f"{tool.name}: its timeout is not a positive number of seconds")
    try:
        schema = mend_schema(tool.parameters)
    except UnusableSchemaError as error:
        raise CallError(f"{tool.name}: {error}") from None
    return replace(
        ToolSpec(**vars(tool)),
        description=to_text(tool.description),
        returns=to_text(tool.returns),
        parameters=schema.sent,
        schema_mends=schema.mends,
    )
