"""Turns whatever a tool or its preview returns into a reply."""

import base64
import os
from collections.abc import Coroutine, Sequence
from typing import Any, TypeGuard

from toolchat.sdk.api import File, Image, Preview, ToolError
from toolchat.sdk.host.data.converter import Converter, Wait
from toolchat.sdk.host.data.pictures import is_media
from toolchat.sdk.host.data.writing import write_any, write_plain
from toolchat.sdk.messages import Attachment, Returned
from toolchat.sdk.protocol import MAX_MEDIA_BYTES, MAX_RESULT_CHARS, parse_media_type
from toolchat.sdk.text import head_and_tail, one_line


def convert_preview(value: object) -> Preview:
    if not isinstance(value, Preview):
        value = Preview(str(value))
    parts = {"text": value.text, "language": value.language or "text", "note": value.note or ""}
    for name, part in parts.items():
        if not isinstance(part, str):
            raise TypeError(f"a Preview's {name} must be a string, not {type(part).__name__}")
    return Preview(**{name: head_and_tail(part, MAX_RESULT_CHARS) for name, part in parts.items()})


def _wait_on_new_loop(work: Coroutine[Any, Any, Any]) -> Any:
    import asyncio

    return asyncio.run(work)


def convert_result(value: object, wait: Wait = _wait_on_new_loop) -> Returned:
    """Write a value as text that is never blank, with its images and files beside it.

    This reads generators and cursors, so it belongs on the thread that ran the tool. `wait` runs
    a coroutine on the loop of the plugin's async tools.
    """
    attachments = []

    def attach(part: Image | File) -> str:
        media_type = _check_media_type(part)
        data = _check_data(part, media_type)
        if data:  # Servers refuse an empty attachment.
            encoded = base64.b64encode(data).decode()
            attachments.append(Attachment(media_type, encoded, _check_name(part)))
        return f"[{media_type}, {len(data):,} bytes]"

    converter = Converter(attach, wait)
    text = _to_text_quickly(value, converter)
    if text is None and _has_media_parts(value):
        text = "\n".join(_to_text(part, converter) for part in value)
    elif text is None:
        text = _to_text_slowly(value, converter)
    return Returned(head_and_tail(text, MAX_RESULT_CHARS), attachments)


def _has_media_parts(value: object) -> TypeGuard[Sequence[object]]:
    """A list with an image or a file in it is several parts, and any other is one value."""
    return isinstance(value, list | tuple) and any(map(is_media, set(map(type, value))))


def _check_media_type(part: Image | File) -> str:
    media_type = parse_media_type(part.media_type) if isinstance(part.media_type, str) else None
    if media_type is None:
        given = one_line(repr(part.media_type), 60)
        raise _misuse(part, f'media_type must be such as "image/png", not {given}')
    return media_type


def _check_data(part: Image | File, media_type: str) -> bytes:
    try:
        view = memoryview(part.data)
    except TypeError:
        raise _misuse(part, f"data must be bytes, not {type(part.data).__name__}") from None
    if view.nbytes > MAX_MEDIA_BYTES:
        raise ToolError(f"the tool ran, but its {media_type} is over {MAX_MEDIA_BYTES // 10**6} MB")
    return view.tobytes()


def _check_name(part: Image | File) -> str:
    if isinstance(part, Image):
        return ""
    if not isinstance(part.name, str | os.PathLike):
        raise _misuse(part, f"name must be a string, not {type(part.name).__name__}")
    return str(part.name)


def _misuse(part: Image | File, problem: str) -> ToolError:
    return ToolError(f"the tool ran, but its {type(part).__name__}'s {problem}")


def _to_text(value: object, converter: Converter) -> str:
    return _to_text_quickly(value, converter) or _to_text_slowly(value, converter)


def _to_text_quickly(value: object, converter: Converter) -> str | None:
    """Write text or plain data, neither of which can hold an image or a file."""
    if value is None:
        return "success"
    if isinstance(value, str):
        return value if value.strip() else "(empty)"
    return write_plain(value, converter)


def _to_text_slowly(value: object, converter: Converter) -> str:
    text = write_any(value, converter)
    return text.strip('"') if is_media(type(value)) else text
