"""Decides what a retry means, by how the session stands."""

from toolchat.core.history import Round
from toolchat.engine.own_request import OwnRequest
from toolchat.sessions.log import SessionLog


def should_ask_again(session: SessionLog, own: OwnRequest | None) -> bool:
    """Tell whether a retry takes back what the model has said, or goes on from it."""
    history = session.history
    if history.is_at_limit:
        return False
    if not session.awaits_reply:
        return True
    # With a request of their own, users stop at a wrong call, change something and ask again.
    if own is None or len(history.entries) <= own.entries:
        return False
    has_failed = history.ending is not None and history.ending.outcome == "failed"
    return isinstance(history.entries[-1], Round) and not has_failed
