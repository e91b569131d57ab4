"""The figures of an open session, for a front end to show."""

from dataclasses import dataclass

from toolchat.config.schema import Limits
from toolchat.core import events as ev
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.log import SessionLog


@dataclass(frozen=True, kw_only=True)
class SessionStatus:
    """The open session at one moment."""

    info: SessionInfo
    """The title and totals are those of when it was opened. The library has the current ones."""
    revision: int
    """This grows with every event that changes the session's trace."""
    awaits_reply: bool
    context_tokens: int
    turn_calls: int
    turn_result_chars: int
    """Like the calls, this stops at its limit, though the last results may have gone past it."""
    reached_limit: ev.LimitName | None
    """The latest turn has stopped at this limit, and `retry` would go on with it."""
    turn_usage: ev.Usage
    session_usage: ev.Usage
    saving_problem: str | None

    @classmethod
    def of(cls, session: SessionLog, limits: Limits) -> "SessionStatus":
        ending = session.history.ending
        return cls(
            info=session.info,
            revision=session.revision,
            awaits_reply=session.awaits_reply,
            context_tokens=session.context_tokens,
            turn_calls=min(session.ledger.turn_calls, limits.calls),
            turn_result_chars=min(session.ledger.turn_result_chars, limits.turn_chars),
            reached_limit=None if ending is None else ending.limit,
            turn_usage=session.ledger.turn_usage,
            session_usage=session.ledger.session_usage,
            saving_problem=session.saving_problem,
        )
