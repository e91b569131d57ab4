"""Keeps a session usable after a damaged record, or after a fault in the middle of a turn."""

from collections.abc import Sequence
from contextlib import suppress

from toolchat.core import events as ev
from toolchat.sessions.codec import DamageNotice
from toolchat.sessions.log import SessionLog
from toolchat.util.formatting import pluralize

_NO_RESULT = "[error] toolchat failed before this call had a result"


def warn_of_damage(session: SessionLog, past: Sequence[ev.Event]) -> None:
    count = sum(isinstance(event, DamageNotice) for event in past)
    if count:
        text = (
            f"{pluralize(count, 'record')} of this session could not be read in full. "
            f"`toolchat sessions show {session.id}` says which."
        )
        session.emit(ev.Notice(text, "warning"))


def answer_open_calls(session: SessionLog) -> None:
    """A subscriber's fault can interrupt any step, and no request can carry an open call."""
    for number in list(session.history.open_calls):
        # The subscriber may fail again, but only once the session has the event.
        with suppress(Exception):
            session.emit(ev.CallEnded(number, "cancelled", _NO_RESULT))
