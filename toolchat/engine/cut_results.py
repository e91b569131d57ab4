"""Tells the user of a cut result, when the model has no tool to read the rest."""

from toolchat.core import events as ev
from toolchat.core.history import Round
from toolchat.core.names import RESULT_READ
from toolchat.sessions.log import SessionLog

_NOTICE = (
    "A result was cut, and the model has no tool to read the rest. The session keeps it whole. "
    f"Raise limits.result_chars, or set paging = true in the profile to offer {RESULT_READ}."
)


def tell_of_cut_results(session: SessionLog, notice: str = _NOTICE) -> None:
    """Tell the user, once in a turn, if a result that the model is about to read is too long."""
    entries = session.history.entries
    if not entries or not isinstance(entries[-1], Round) or notice in session.ledger.turn_notices:
        return
    # The turn's own limit has a message of its own.
    if any(each.whole is not None and each.limit is None for each in entries[-1].results.values()):
        session.emit(ev.Notice(notice))
