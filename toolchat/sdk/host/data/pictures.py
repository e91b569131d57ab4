"""Draws Pillow's images and Matplotlib's figures as PNG."""

import io
from typing import Any

from toolchat.sdk.api import File, Image
from toolchat.sdk.host.data.kinds import list_names

_PICTURES = {"PIL.Image", "matplotlib.Figure", "matplotlib.Axes"}
_PNG_MODES = ("1", "L", "LA", "I;16", "P", "RGB", "RGBA")


def is_media(kind: type) -> bool:
    return issubclass(kind, Image | File) or not _PICTURES.isdisjoint(list_names(kind))


def to_media(value: Any) -> Image | File:
    if isinstance(value, Image | File):
        return value
    buffer = io.BytesIO()
    if "PIL.Image" not in list_names(type(value)):
        value.figure.savefig(buffer, format="png")
    elif value.format == "JPEG":  # As a PNG, a photograph is many times as large.
        value.save(buffer, format="JPEG", quality=90)
        return Image(buffer.getvalue(), "image/jpeg")
    else:
        drawable = value if value.mode in _PNG_MODES else value.convert("RGB")
        drawable.save(buffer, format="PNG")
    return Image(buffer.getvalue(), "image/png")
