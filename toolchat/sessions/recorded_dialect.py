"""Finds the dialect in which a recorded request was made."""

from typing import TYPE_CHECKING

from toolchat.core import events as ev

if TYPE_CHECKING:
    from toolchat.dialects.base import Dialect


def dialect_of(request: ev.RequestSent) -> "Dialect":
    # Most commands that read sessions decode no stream, and need not wait for this import.
    from toolchat.dialects import dialect_named

    return dialect_named(request.api)
