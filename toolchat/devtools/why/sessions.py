"""Examines a session, and sends nothing."""

from toolchat.devtools.why.findings import Examination
from toolchat.sessions.trace import RequestStep, Trace
from toolchat.util.masking import Masker


def examine_session(trace: Trace, masker: Masker) -> Examination:
    """Find each fault in a trace that has its streams. This blocks."""
    raise NotImplementedError


def choose_request(trace: Trace) -> RequestStep | None:
    """Choose the request to shrink: the last that failed, or else the last."""
    failed = [request for request in trace.requests if request.failed]
    return next(reversed(failed or trace.requests), None)
