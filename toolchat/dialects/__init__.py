"""The APIs that toolchat speaks: history into a request, and bytes into events. There is no I/O."""

from collections.abc import Mapping

from toolchat.config.schema import Profile
from toolchat.dialects.base import Dialect
from toolchat.dialects.chat.dialect import ChatDialect
from toolchat.dialects.markers.dialect import MarkersDialect
from toolchat.dialects.messages.dialect import MessagesDialect
from toolchat.dialects.responses.dialect import ResponsesDialect
from toolchat.dialects.responses.reserved import RESERVED_NAMESPACES

__all__ = ["DIALECTS", "MARKERS", "RESERVED_NAMESPACES", "dialect_for", "dialect_named"]

MARKERS: Dialect = MarkersDialect()
"""This is the dialect to suggest when native calls do not work."""

DIALECTS: Mapping[str, Dialect] = {
    dialect.name: dialect
    for dialect in (ChatDialect(), ResponsesDialect(), MessagesDialect(), MARKERS)
}


def dialect_for(profile: Profile) -> Dialect:
    return DIALECTS[profile.api]


def dialect_named(api: str) -> Dialect:
    """Find the dialect that a session names. An imported one can name any, and must still open."""
    return DIALECTS.get(api, DIALECTS[ChatDialect.name])
