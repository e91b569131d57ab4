"""Holds `why` to raising nothing on each sound session that any test leaves in its store.

Soundness is read from the events alone, so it owes nothing to the rules that it tests.
"""

import sqlite3
from contextlib import closing

from toolchat.core import events as ev
from toolchat.devtools.why.sessions import examine_session
from toolchat.sessions.codec import decode_stored
from toolchat.sessions.trace import CallStep, Trace
from toolchat.util.masking import Masker


def is_sound(trace):
    """It has a request, whole replies and calls that went well, and nothing warned or failed."""
    calls = [step for step in trace.steps if isinstance(step, CallStep)]
    return (
        bool(trace.requests)
        and all(_is_whole(request.reply) for request in trace.requests)
        and all(map(_went_well, calls))
        and not any(_is_alarming(event) for _, event in trace.records)
    )


def _went_well(call):
    """The chat's gate denies only valid calls, but the tap's also those that it cannot read."""
    return call.state == "done" or (call.state == "denied" and not call.is_tapped)


def _is_alarming(event):
    if isinstance(event, ev.Notice):
        return event.level != "info"
    return isinstance(event, ev.TurnEnded) and event.outcome == "failed"


def _is_whole(reply):
    if reply is None or reply.ending != "complete":
        return False
    return bool(reply.text.strip() or reply.calls or reply.hosted or reply.paused)


def read_traces(path):
    """Read a store without changing it. One that a test has damaged or locked has no sessions."""
    query = "SELECT session, at, CAST(kind AS TEXT), data FROM events ORDER BY id"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=0)) as store:
            rows = store.execute(query).fetchall()
        sessions = {}
        for session, at, kind, data in rows:
            records = [ev.Record(at, event) for event in decode_stored(kind, data)]
            sessions.setdefault(session, []).extend(records)
    except (sqlite3.Error, UnicodeError):
        return []
    return [Trace(records) for records in sessions.values()]


def examine_store(path):
    """Examine every session, so that none can crash the rules.

    Return the count of sound sessions, and what was found in them.
    """
    sound_count = 0
    false_alarms = []
    for trace in read_traces(path):
        findings = examine_session(trace, Masker({})).findings
        if is_sound(trace):
            sound_count += 1
            false_alarms += [finding.diagnosis for finding in findings]
    return sound_count, false_alarms
