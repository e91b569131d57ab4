"""Makes a new session that starts as a copy of another's beginning."""

from dataclasses import replace

from toolchat.core import events as ev
from toolchat.sessions.base import Base, sets_base
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.recovery import OpenEnds
from toolchat.sessions.repair import AFTER_A_BATCH
from toolchat.sessions.saved_setup import SetupSaved, find_last_setup
from toolchat.sessions.store import Store
from toolchat.sessions.trace import AnyStep, CallStep, MessageStep, RequestStep

TITLE_SUFFIX = " (fork)"
EDITED_RESULT_NOTE = "This result was edited in a fork; the tool did not return it."


def store_fork(store: Store, source: SessionInfo, records: list[ev.Record]) -> SessionInfo:
    """Store these records of the source as a new session, and close what they leave open."""
    title = source.title.removesuffix(TITLE_SUFFIX) + TITLE_SUFFIX
    info = SessionInfo.new(source.workspace, parent=source.id, title=title)

    # The turn is left on purpose, so it is not marked as interrupted.
    closing = OpenEnds(records).closing_events(chunks=[], turn_end=ev.TurnEnded("done"))
    # A rule that was added after the place of the fork holds in the fork too.
    setup = store.read_setup(source.id)
    if setup is not None and setup != find_last_setup(records):
        closing.append(SetupSaved(setup))
    closing.append(ev.Notice(f"Forked from session {source.id}."))
    store.append(info, records + [ev.Record(info.created, event) for event in closing])
    return info


def cut_at(records: list[ev.Record], end: int) -> list[ev.Record]:
    """Keep the records before a position. A program's request that was next becomes their base."""
    return _cut(records, end, _find_base(records, end))


def _find_base(records: list[ev.Record], end: int) -> Base | None:
    if not any(sets_base(event) for _, event in records[end:]):
        return None
    from toolchat.sessions.fork_base import find_base  # Only such a fork waits for the dialects.

    return find_base(records, end)


def _cut(records: list[ev.Record], end: int, base: Base | None) -> list[ev.Record]:
    kept = records[:end]
    if base is not None:
        kept.append(ev.Record(records[end].at, base.to_event()))
    # Like a setup, a description that was changed after this place holds in the fork too.
    return kept + [each for each in records[end:] if isinstance(each.event, ev.ToolDescribed)]


def until_next_request(records: list[ev.Record], step: AnyStep) -> list[ev.Record]:
    """Cut the records where the model is next asked, so that every call keeps its result."""
    return cut_at(records, _find_batch_end(records, step))


def _find_batch_end(records: list[ev.Record], step: AnyStep) -> int:
    if isinstance(step, RequestStep):
        return step.position
    for position in range(step.position + 1, len(records)):
        event = records[position].event
        if isinstance(event, (*AFTER_A_BATCH, ev.RequestLoaded)) or _is_quoted_reply(event):
            return position
    return len(records)


def _is_quoted_reply(event: ev.Event) -> bool:
    return isinstance(event, ev.ReplyEnded) and event.is_quoted


def with_result(records: list[ev.Record], step: CallStep, result: str) -> list[ev.Record]:
    """Cut the records after a call's batch, and give that call another result."""
    if not result.strip():
        result = "(empty)"
    end = _find_batch_end(records, step)
    base = _find_base(records, end)
    reply = records[step.position].event
    if base is not None and isinstance(reply, ev.ReplyEnded):
        from toolchat.sessions import fork_base

        base = fork_base.with_result(base, reply.calls, step.call, result)

    edited = []
    for at, event in _cut(records, end, base):
        if isinstance(event, ev.CallEnded) and event.call == step.call.number:
            event = replace(
                event,
                state="done" if event.state == "passed_on" else event.state,
                shown=result,
                whole=None,
                debug=EDITED_RESULT_NOTE,
                outcome="",
                limit=None,
                faults=[],
                definition="",
                traffic=[],
                answered_by="user",
            )
        edited.append(ev.Record(at, event))
    return edited


def with_message(records: list[ev.Record], step: MessageStep, text: str) -> list[ev.Record] | None:
    """Cut the records after a message of a program's request, and give that other words.

    Return None for a message that is in no such request.
    """
    started = records[step.position].event
    end = _find_batch_end(records, step)
    base = _find_base(records, end)
    if base is None or not isinstance(started, ev.TurnStarted):
        return None
    from toolchat.sessions import fork_base

    edited = _cut(records, end, fork_base.with_message(base, step.text, text))
    edited[step.position] = ev.Record(records[step.position].at, replace(started, text=text))
    return edited


def before_last_answer(records: list[ev.Record]) -> list[ev.Record]:
    """Cut the records at the request that the model last answered in words.

    Only that request is asked again, so the calls before it neither run twice nor are forgotten.
    """
    if any(sets_base(event) for _, event in records):
        return cut_at(records, _find_first_request(records))
    request_position = 0
    answered_position = len(records)
    for position, (_, event) in enumerate(records):
        if isinstance(event, ev.RequestSent):
            request_position = position
        elif isinstance(event, ev.ReplyEnded) and event.text and event.ending != "failed":
            answered_position = request_position
    return records[:answered_position]


def _find_first_request(records: list[ev.Record]) -> int:
    """Find where the program's request, or the user's latest message after it, was first sent.

    The user is trying out which calls that leads to, so all that followed is taken back.
    """
    found = len(records)
    is_awaited = False
    for position, (_, event) in enumerate(records):
        match event:
            case ev.RequestSent():
                if is_awaited or sets_base(event):
                    found = position
                is_awaited = False
            case ev.ReplyEnded(is_quoted=True):
                found = position
                is_awaited = True
            case ev.RequestLoaded() | ev.TurnStarted(text=str()):
                is_awaited = True
    return found
