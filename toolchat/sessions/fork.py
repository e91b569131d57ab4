"""A new session that starts as a copy of another's beginning."""

from dataclasses import replace

from toolchat import events as ev
from toolchat.sessions.recovery import closing_events
from toolchat.sessions.store import SessionInfo, Store


def fork(store: Store, source: SessionInfo, records: list[ev.Record]) -> SessionInfo:
    # The turn is left on purpose, so it is not marked as interrupted.
    closing = [ev.TurnEnded("done") if isinstance(e, ev.TurnEnded) else e for e in closing_events(records, list)]
    closing.append(ev.Notice(f"Forked from session {source.id}."))
    info = SessionInfo.new(source.workspace, parent=source.id, title=f"{source.title.removesuffix(' (fork)')} (fork)")
    store.append(info, [*records, *(ev.Record(info.created, event) for event in closing)])
    return info


def through_results(records: list[ev.Record], position: int) -> list[ev.Record]:
    """Up to the end of the batch that `position` is in: calls keep their results."""
    later = range(position + 1, len(records))
    boundary = (ev.RequestSent, ev.TurnStarted, ev.TurnEnded, ev.CallTyped)
    return records[: next((at for at in later if isinstance(records[at].event, boundary)), len(records))]


def with_result(records: list[ev.Record], call: int, text: str) -> list[ev.Record]:
    def edited(event: ev.Event) -> ev.Event:
        if isinstance(event, ev.CallEnded) and event.call == call:
            note = "This result was edited in a fork; the tool did not return it."
            return replace(event, shown=text if text.strip() else "(empty)", whole=None, debug=note)
        return event

    return [ev.Record(at, edited(event)) for at, event in records]
