"""Turns base64 from a server into text, a picture or a document, by what its bytes are."""

import codecs
import re
from contextlib import suppress
from urllib.parse import unquote

from toolchat.core.pictures import PICTURE_TYPES, find_picture_type
from toolchat.core.toolset import ToolResult
from toolchat.sdk.protocol import parse_media_type
from toolchat.toolsets.media import decode_base64, wrap_media

_PDF = "application/pdf"
_UNKNOWN = "application/octet-stream"
# Readers look this far for the start of a PDF.
_MAX_PDF_OFFSET = 1024

_TEXT_TYPE = re.compile(r"text/.*|.*[/+](x-)?(json|jsonl|ndjson|xml|yaml|toml|csv|javascript|sql)")
_DATA_URL_START = re.compile(r"data:[^,]{0,200};base64,")
_CHARSET = re.compile(r"charset=\"?([\w-]+)", re.IGNORECASE)
_XML_CHARSET = re.compile(r"<\?xml[^>]{0,100}encoding=[\"']([\w-]+)")
_BINARY_BYTE = re.compile(rb"[\x00-\x06\x0e-\x19]")

# The mark of UTF-32 starts with that of UTF-16.
_CHARSETS_BY_MARK = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
# Python has codecs that are no charsets, and the first two take quadratic time.
_NOT_CHARSETS = ("punycode", "idna", "unicode-escape", "raw-unicode-escape")


def convert_blob(base64: str, content_type: str, uri: str = "") -> ToolResult:
    """What cannot be used is named in the text, with the reason."""
    declared = parse_media_type(content_type) or _UNKNOWN
    prefix = _DATA_URL_START.match(base64)
    try:
        data = decode_base64(base64[prefix.end() :] if prefix else base64)
    except ValueError as error:
        return ToolResult(f"[{declared}, left out: {error}]")

    media_type = find_picture_type(data)
    if media_type is None and _is_pdf(data, declared):
        media_type = _PDF
    if media_type is not None:
        return _attach(data, media_type, uri)

    text = _read_text(data, declared, content_type)
    if text:
        return ToolResult(text)
    label = _write_label(data, declared)
    if not data:
        return ToolResult(f"[{label}]")
    if declared in PICTURE_TYPES or declared == _PDF:
        return ToolResult(f"[{label}, left out: its bytes are not of that type]")
    # The session keeps any picture, and each request says which ones the model cannot be sent.
    if declared.startswith("image/"):
        return _attach(data, declared, uri)
    return ToolResult(f"[{label}, left out]")


def _is_pdf(data: bytes, declared: str) -> bool:
    offset = data.find(b"%PDF-", 0, _MAX_PDF_OFFSET)
    return offset == 0 or (offset > 0 and declared == _PDF)


def _attach(data: bytes, media_type: str, uri: str) -> ToolResult:
    label = _write_label(data, media_type)
    # OpenAI refuses a document whose name has a slash.
    name = re.split(r"[/\\]", unquote(re.split("[?#]", uri)[0]))[-1] or "file"
    if media_type == _PDF and not name.lower().endswith(".pdf"):
        name += ".pdf"
    try:
        return ToolResult(f"[{label}]", [wrap_media(media_type, data, name)])
    except ValueError as error:
        return ToolResult(f"[{label}, left out: {error}]")


def _write_label(data: bytes, media_type: str) -> str:
    return f"{media_type}, {len(data):,} bytes"


def _read_text(data: bytes, declared: str, content_type: str) -> str | None:
    """Decode what is declared to be text, or plainly is."""
    charset = _find_charset(data, content_type)
    if _TEXT_TYPE.fullmatch(declared):
        with suppress(LookupError, ValueError):
            if charset and codecs.lookup(charset).name not in _NOT_CHARSETS:
                return data.decode(charset)
        return None if b"\0" in data else _decode_loosely(data)

    if declared.startswith(("audio/", "video/")) or _BINARY_BYTE.search(data):
        return None
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None


def _find_charset(data: bytes, content_type: str) -> str | None:
    for mark, charset in _CHARSETS_BY_MARK.items():
        if data.startswith(mark):
            return charset
    named = _CHARSET.search(content_type) or _XML_CHARSET.match(data[:200].decode("latin-1"))
    return named[1] if named else None


def _decode_loosely(data: bytes) -> str:
    """Text in which no sequence is UTF-8 was most likely saved on Windows."""
    if data.decode(errors="ignore").isascii():
        return data.decode("cp1252", errors="replace")
    return data.decode(errors="replace")
