"""Chooses which pictures and documents a server is sent."""

from base64 import b64decode
from collections.abc import Collection, Sequence
from dataclasses import replace

from toolchat.config.schema import Profile
from toolchat.core.events import Media
from toolchat.core.pictures import PICTURE_TYPES, find_picture_type

_SIGNATURE_LETTERS = 64


def keep_sendable(
    text: str,
    media: Sequence[Media],
    profile: Profile,
    document_types: Collection[str] | None = None,
) -> tuple[str, list[Media]]:
    """Return the text and the media that the model can be sent. The text names the others.

    An API that takes only some types of document gives them as `document_types`.
    """
    media = [_correct_type(each) for each in media]
    sent = [each for each in media if _can_send(each, profile, document_types)]
    unsent = [each.media_type for each in media if not _can_send(each, profile, document_types)]
    if unsent:
        text += f"\n[This model cannot be sent {', '.join(unsent)}.]"
    return text, sent


def _correct_type(media: Media) -> Media:
    """A tool may mislabel a picture, which servers then refuse."""
    if not media.is_image:
        return media
    try:
        start = b64decode(media.base64[:_SIGNATURE_LETTERS])
    except ValueError:
        return media
    return replace(media, media_type=find_picture_type(start) or media.media_type)


def _can_send(media: Media, profile: Profile, document_types: Collection[str] | None) -> bool:
    # One of a type that the server does not take would make every later request fail.
    if media.is_image:
        return profile.images and media.media_type in PICTURE_TYPES
    if document_types is not None and media.media_type not in document_types:
        return False
    return profile.files


def data_url(media: Media) -> str:
    return f"data:{media.media_type};base64,{media.base64}"
