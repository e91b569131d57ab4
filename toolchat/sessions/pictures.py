"""Decides which media an export may embed. An imported session can hold anything."""

import re

from toolchat.core.events import Media

_PICTURE_TYPE = re.compile(r"image/[a-z0-9.+-]+")
_BASE64 = re.compile(r"[A-Za-z0-9+/=]+")


def picture_url(media: Media) -> str | None:
    """Return a picture as a data URL, with no character that could end an address."""
    if not _PICTURE_TYPE.fullmatch(media.media_type) or not _BASE64.fullmatch(media.base64):
        return None
    return f"data:{media.media_type};base64,{media.base64}"


def describe_media(media: Media) -> str:
    size = len(media.base64.rstrip("=")) * 3 // 4
    return f"{media.name or 'unnamed'} ({media.media_type}, {size:,} bytes)"
