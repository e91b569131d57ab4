"""Chooses which pictures and documents a server is sent."""

from collections.abc import Sequence

from toolchat.config.schema import Profile
from toolchat.core.events import Media
from toolchat.core.pictures import PICTURE_TYPES


def keep_sendable(text: str, media: Sequence[Media], profile: Profile) -> tuple[str, list[Media]]:
    """Return the text and the media that the model can be sent. The text names the others."""
    unsent = [each.media_type for each in media if not _can_send(each, profile)]
    if unsent:
        text += f"\n[This model cannot be sent {', '.join(unsent)}.]"
    return text, [each for each in media if _can_send(each, profile)]


def _can_send(media: Media, profile: Profile) -> bool:
    if media.is_image:  # One of another type would make every later request fail.
        return profile.images and media.media_type in PICTURE_TYPES
    return profile.files


def data_url(media: Media) -> str:
    return f"data:{media.media_type};base64,{media.base64}"
