"""Checks an image or a document, which is stored and then sent with every later request."""

from base64 import b64decode, b64encode

from toolchat.core.events import Media
from toolchat.sdk.protocol import MAX_MEDIA_BYTES, parse_media_type
from toolchat.util.text import one_line, repair_surrogates

MAX_NAME_CHARS = 255


def create_media(media_type: str, base64: str, name: str) -> Media:
    """Return it in one spelling, or raise ValueError with what is wrong in a few words."""
    plain_type = parse_media_type(media_type)
    if plain_type is None:
        raise ValueError("its media type is not one")
    if plain_type == "image/jpg":  # This is a common misspelling, and would not be sent.
        plain_type = "image/jpeg"
    return wrap_media(plain_type, decode_base64(base64), name)


def decode_base64(base64: str) -> bytes:
    """Raise ValueError as `create_media` does."""
    # Some encoders break lines, or leave the padding out.
    letters = "".join(base64.split()).rstrip("=")
    try:
        return b64decode(letters + "=" * (-len(letters) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise ValueError("it is not base64") from None


def wrap_media(plain_type: str, data: bytes, name: str) -> Media:
    """Raise ValueError as `create_media` does."""
    if not data:
        raise ValueError("it is empty")
    if len(data) > MAX_MEDIA_BYTES:
        raise ValueError(f"it is over {MAX_MEDIA_BYTES // 10**6} MB")
    plain_name = one_line(repair_surrogates(name), MAX_NAME_CHARS)
    return Media(plain_type, b64encode(data).decode(), plain_name)
