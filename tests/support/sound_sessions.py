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
    """It has a request, every reply is whole, every call done or denied, and nothing warns."""
    calls = [step for step in trace.steps if isinstance(step, CallStep)]
    notices = [event for _, event in trace.records if isinstance(event, ev.Notice)]
    return (
        bool(trace.requests)
        and all(_is_whole(request.reply) for request in trace.requests)
        and all(call.state in ("done", "denied") for call in calls)
        and all(notice.level == "info" for notice in notices)
    )


def _is_whole(reply):
    if reply is None or reply.ending != "complete":
        return False
    return bool(reply.text.strip() or reply.calls or reply.hosted or reply.paused)


def read_traces(path):
    """Read a store without changing it. One that a test has damaged or locked has no sessions."""
    query = "SELECT session, at, kind, data FROM events ORDER BY id"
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
