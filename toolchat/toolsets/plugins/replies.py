"""Turns a host's replies into toolchat's own values.

A plugin shares its process with the host's code, so nothing that the host has checked is relied on.
"""

import math
import re
from dataclasses import replace
from typing import Any

from toolchat.core.errors import CallError
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ToolResult
from toolchat.dialects.limits import MAX_NESTING, is_too_deep
from toolchat.dialects.schemas import simplify
from toolchat.sdk.api import Preview
from toolchat.sdk.protocol import MAX_RESULT_CHARS, TOOL_NAME, Returned, ToolDescription
from toolchat.toolsets.media import create_media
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
    if is_too_deep(tool.parameters):
        raise CallError(f"{tool.name}: its parameters are nested past {MAX_NESTING} levels")
    return replace(
        ToolSpec(**vars(tool)),
        description=to_text(tool.description),
        returns=to_text(tool.returns),
        parameters=simplify(_keep_sendable(tool.parameters)),
    )


def _keep_sendable(value: Any) -> Any:
    """Leave out what JSON cannot hold, such as a default of infinity."""
    if isinstance(value, dict):
        kept = {key: item for key, item in value.items() if _is_finite(item)}
        return {repair_surrogates(key): _keep_sendable(item) for key, item in kept.items()}
    if isinstance(value, list):
        return [_keep_sendable(item) for item in value if _is_finite(item)]
    if isinstance(value, str):
        return repair_surrogates(value)
    return value


def _is_finite(value: object) -> bool:
    return not isinstance(value, float) or math.isfinite(value)
