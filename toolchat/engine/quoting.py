"""Puts the history of another program's request into a session, as that session's own events."""

from collections.abc import Sequence

from toolchat.dialects.parsed import Part
from toolchat.sessions.log import SessionLog
from toolchat.util.masking import Masker


def quote_parts(session: SessionLog, parts: Sequence[Part], masker: Masker) -> None:
    """Add parts that follow what the session has, and leave a turn open if they await a reply.

    A result ends the session's open call that has its id. A call that the history has moved on
    from with no result is ended as `passed_on`. Calls at the very end stay open.
    """
    raise NotImplementedError
