"""Makes a new session that starts as a copy of another's beginning."""

from dataclasses import replace

from toolchat.core import events as ev
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.recovery import OpenEnds
from toolchat.sessions.repair import AFTER_A_BATCH
from toolchat.sessions.saved_setup import SetupSaved, find_last_setup
from toolchat.sessions.store import Store
from toolchat.sessions.trace import AnyStep, CallStep, RequestStep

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


def until_next_request(records: list[ev.Record], step: AnyStep) -> list[ev.Record]:
    """Cut the records where the model is next asked, so that every call keeps its result."""
    if isinstance(step, RequestStep):
        return records[: step.position]
    for position in range(step.position + 1, len(records)):
        if isinstance(records[position].event, AFTER_A_BATCH):
            return records[:position]
    return records


def with_result(records: list[ev.Record], step: CallStep, result: str) -> list[ev.Record]:
    """Cut the records after a call's batch, and give that call another result."""
    if not result.strip():
        result = "(empty)"
    edited = []
    for at, event in until_next_request(records, step):
        if isinstance(event, ev.CallEnded) and event.call == step.call.number:
            event = replace(
                event,
                shown=result,
                whole=None,
                debug=EDITED_RESULT_NOTE,
                outcome="",
                limit=None,
                faults=[],
                definition="",
                traffic=[],
            )
        edited.append(ev.Record(at, event))
    return edited


def before_last_answer(records: list[ev.Record]) -> list[ev.Record]:
    """Cut the records at the request that the model last answered in words.

    Only that request is asked again, so the calls before it neither run twice nor are forgotten.
    """
    request_position = 0
    answered_position = len(records)
    for position, (_, event) in enumerate(records):
        if isinstance(event, ev.RequestSent):
            request_position = position
        elif isinstance(event, ev.ReplyEnded) and event.text and event.ending != "failed":
            answered_position = request_position
    return records[:answered_position]
