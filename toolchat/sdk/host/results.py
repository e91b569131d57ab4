"""Turns whatever a tool or its preview returns into a reply."""

import base64

from pydantic_core import to_json

from toolchat.sdk.api import File, Image, Preview, ToolError
from toolchat.sdk.protocol import MAX_MEDIA_BYTES, MAX_RESULT_CHARS, Attachment, Returned
from toolchat.sdk.text import head_and_tail


def convert_preview(value: object) -> Preview:
    if not isinstance(value, Preview):
        value = Preview(str(value))
    return Preview(head_and_tail(value.text, MAX_RESULT_CHARS), value.language, value.note)


def convert_result(value: object) -> Returned:
    """Write a value as text that is never blank, with its images and files beside it."""
    texts = []
    attachments = []
    for part in _split_parts(value):
        if isinstance(part, Image | File):
            attachments.append(_attach(part))
            texts.append(f"[{part.media_type}, {len(part.data):,} bytes]")
        else:
            texts.append(_to_text(part))
    return Returned(head_and_tail("\n".join(texts), MAX_RESULT_CHARS), attachments)


def _split_parts(value: object) -> list[object]:
    """Take a list with an image or a file in it as several parts, and any other as one value."""
    if isinstance(value, list | tuple) and any(isinstance(each, Image | File) for each in value):
        return list(value)
    return [value]


def _attach(part: Image | File) -> Attachment:
    if len(part.data) > MAX_MEDIA_BYTES:
        megabytes = MAX_MEDIA_BYTES // 10**6
        raise ToolError(f"the tool ran, but its {part.media_type} is over {megabytes} MB")
    name = part.name if isinstance(part, File) else ""
    return Attachment(part.media_type, base64.b64encode(part.data).decode(), name)


def _to_text(value: object) -> str:
    if value is None:
        return "success"
    if not isinstance(value, str):
        return to_json(value, fallback=str, bytes_mode="base64").decode()
    if not value.strip():
        return "(empty)"
    return value
