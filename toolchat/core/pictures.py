"""The kinds of picture that servers take."""

import re

# A GIF's first letters could begin a text too, but no text has a null in it.
_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a[^\0]*\0"),
    "image/webp": re.compile(rb"RIFF....WEBPVP8", re.DOTALL),
}
PICTURE_TYPES = frozenset(_SIGNATURES)


def find_picture_type(data: bytes) -> str | None:
    """Return the media type that a file's content shows it to have, if that is one of these."""
    for media_type, signature in _SIGNATURES.items():
        if signature.match(data):
            return media_type
    return None
