"""Gives a fork its base: the program's request that was on its way where the fork ends."""

from collections.abc import Sequence
from dataclasses import replace

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.history import History
from toolchat.dialects.foreign.parsed import Message, Part, Reply, Result
from toolchat.sdk.exact_json import write_json
from toolchat.sessions.base import Base, BaseTracker, sets_base
from toolchat.sessions.bodies import apply_diff

_NOT_IN_BODY = "The request's own history has no such place, so it cannot be forked there."


def find_base(records: Sequence[ev.Record], end: int) -> Base | None:
    """Return the request that comes next after `records[:end]`, less the history from there on.

    Return None if that is toolchat's own, or if there is none. The fork then keeps the base it has.
    """
    position = _find_next_request(records, end)
    if position is None or not sets_base(records[position].event):
        return None

    history = History()
    tracker = BaseTracker()
    last_request: list[str] = []
    kept_entries = 0
    for at, (_, event) in enumerate(records[: position + 1]):
        history.apply(event)
        tracker.apply(event, last_request, len(history.entries))
        if isinstance(event, ev.RequestSent):
            apply_diff(last_request, event.body)
        # A picture goes with its message, so the body loses both.
        if at < end and not (isinstance(event, ev.NoteAdded) and event.attachment):
            kept_entries = len(history.entries)

    base = tracker.base
    assert base is not None
    if kept_entries >= base.entries:
        return base
    dialect = base.find_dialect()
    body = base.read_body()
    dropped = [record.event for record in records[end:position]]
    count = _count_kept(dialect.read_request(body).parts, dropped)
    return Base(base.api, write_json(dialect.cut_history(body, count)), kept_entries)


def with_result(base: Base, calls: Sequence[ev.Call], call: ev.Call, text: str) -> Base:
    """Change the result of one of the calls that a base ends with, if the body has that result."""
    dialect = base.find_dialect()
    body = base.read_body()
    parts = dialect.read_request(body).parts
    start = max((at for at, part in enumerate(parts) if isinstance(part, Reply)), default=0)
    positions = [
        at
        for at, part in enumerate(parts[start:], start)
        if isinstance(part, Result) and part.call_id in (call.id, "")
    ]
    # Some servers give all calls one id.
    rank = [each for each in calls if each.id == call.id].index(call)
    if rank >= len(positions):
        return base
    return replace(base, text=write_json(dialect.set_result(body, positions[rank], text)))


def with_message(base: Base, old: str, new: str) -> Base:
    """Change the words of the last message in a base that has the old ones."""
    dialect = base.find_dialect()
    body = base.read_body()
    index = _find_message(dialect.read_request(body).parts, old)
    return replace(base, text=write_json(dialect.set_message(body, index, new)))


def _find_next_request(records: Sequence[ev.Record], start: int) -> int | None:
    for position in range(start, len(records)):
        if isinstance(records[position].event, ev.RequestSent | ev.RequestLoaded):
            return position
    return None


def _count_kept(parts: Sequence[Part], dropped: Sequence[ev.Event]) -> int:
    """Count from the end, since the server may hold the start of the history."""
    replies = [at for at, part in enumerate(parts) if isinstance(part, Reply)]
    dropped_replies = sum(isinstance(event, ev.ReplyEnded) for event in dropped)
    if dropped_replies > len(replies):
        raise ToolchatError(_NOT_IN_BODY)
    end = replies[-dropped_replies] if dropped_replies else len(parts)

    for event in dropped:
        if isinstance(event, ev.ReplyEnded):
            break
        if isinstance(event, ev.TurnStarted) and event.text is not None:
            return _find_message(parts[:end], event.text)
    return end


def _find_message(parts: Sequence[Part], text: str) -> int:
    for position in reversed(range(len(parts))):
        part = parts[position]
        if isinstance(part, Message) and part.role == "user" and text in part.text:
            return position
    raise ToolchatError(_NOT_IN_BODY)
