"""Says what ended a reply that the decoder could not read to its end."""

import json

from toolchat.core.diagnosis import Culprit, Diagnosis
from toolchat.dialects.decoding.other_api import explain_other_api
from toolchat.dialects.errors import error_message
from toolchat.dialects.lenient import get_object
from toolchat.dialects.limits import REPLY_TOO_DEEP
from toolchat.dialects.reply_rules.faults import REPORT, blame_server, name_call, quote
from toolchat.dialects.reply_rules.reading import Reading
from toolchat.dialects.reply_rules.wire import WireEvent

_CHECK_URL = "Check the base URL, which usually ends in /v1, and any proxy on the way."
_SIMPLIFY = "Try again, and if it recurs, simplify the tool's schema or turn strict mode on."
_SEE_LOG = "Try again, and if it recurs, look in the server's log."

# The server only passes these on. They are errors' codes, and reasons for a reply's end.
_OTHERS_FAULTS: dict[str, tuple[Culprit, str]] = {
    "tool_use_failed": ("model", _SIMPLIFY),
    "malformed_function_call": ("model", _SIMPLIFY),
    "malformed_tool_use": ("model", _SIMPLIFY),
    "malformed_response": ("model", _SEE_LOG),
    "malformed_model_output": ("model", _SEE_LOG),
    "unexpected_tool_call": ("model", "Offer the tool, or take its mention out of the prompt."),
    "too_many_tool_calls": ("model", "Turn parallel calls off, or ask for less at once."),
    "missing_thought_signature": ("app", "Send each call back with the signature that it had."),
    "context_length_exceeded": ("app", "Send less history, or fewer tools."),
    "exceed_context_size_error": ("app", "Send less history, or enlarge the server's context."),
    "invalid_request_error": ("app", "Mend what the message names, or shrink the request."),
}


def explain_failure(reading: Reading, api: str) -> Diagnosis:
    if not reading.events:
        return blame_server("no-reply", "The server's reply has no event.", _SEE_LOG, 0)
    event = reading.events[-1]
    if not event.is_readable:
        return _explain_unreadable(reading, event)
    if reading.server_error is not None:
        return _explain_error(reading, event)

    first = reading.events[0]
    other_api = explain_other_api(first.data, api)
    if other_api == reading.reply.problem:
        problem, _, fix = reading.reply.problem.partition(". ")
        return blame_server("other-api", f"{problem}.", fix, first.line)
    if reading.has_ended or reading.reply.problem == REPLY_TOO_DEEP:
        return _explain_last_event(reading, event)
    if event.is_body:
        problem = f"The server sent {quote(event.text)}, which is not a reply of this API."
        return blame_server("not-a-reply", problem, _CHECK_URL, event.line)
    return explain_early_end(reading)


def explain_early_end(reading: Reading) -> Diagnosis:
    cut_call = next((call for call in reading.reply.calls if call.cut), None)
    place = f"in the middle of {name_call(cut_call)}" if cut_call else "before the reply's end"
    return blame_server(
        "cut-stream",
        f"The stream stops {place}, with no event that says why.",
        "Look for a crash in the server's log, or a proxy with a timeout or a limit of size.",
        reading.last_line,
        cut_call,
    )


def _explain_unreadable(reading: Reading, event: WireEvent) -> Diagnosis:
    if event.is_body and not event.text.lstrip().startswith(("{", "[")):
        kind = "a web page" if event.text.lstrip().startswith("<") else "plain text"
        problem = f"The server sent {kind} in place of a reply: {quote(event.text)}"
        return blame_server("not-a-reply", problem, _CHECK_URL, event.line)
    if not event.is_closed and not event.is_body and _is_only_unfinished(event.text):
        return explain_early_end(reading)

    line = event.line
    detail = ""
    try:
        json.loads(event.text)
    except json.JSONDecodeError as error:
        line += error.lineno - 1
        detail = f" ({error.msg.removesuffix(' at')}, near `{_quote_around(error)}`)"
    except (ValueError, RecursionError):
        return blame_server("bad-event", reading.reply.problem, REPORT, line)
    subject = "The reply" if event.is_body else "An event of the stream"
    return blame_server("bad-json", f"{subject} is not JSON{detail}.", REPORT, line)


def _is_only_unfinished(text: str) -> bool:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        # No object closes after the fault, unless in a string that never ends.
        return "}" not in text[error.pos :] or error.msg.startswith("Unterminated")
    except (ValueError, RecursionError):
        pass
    return False


def _quote_around(error: json.JSONDecodeError) -> str:
    return quote(error.doc[max(0, error.pos - 20) : error.pos + 20])


def _explain_error(reading: Reading, event: WireEvent) -> Diagnosis:
    error = reading.server_error
    labels = []
    if isinstance(error, dict):
        details = get_object(error, "error") or error
        labels = [str(details.get("code")), str(details.get("type"))]
    culprit, fix = _find_culprit(labels)
    return Diagnosis(
        culprit=culprit,
        rule="error-event",
        problem=f"The server reported an error in its reply: {error_message(error)}",
        fix=fix,
        line=event.find_line('"error"'),
    )


def _explain_last_event(reading: Reading, event: WireEvent) -> Diagnosis:
    stop = reading.find_stop()
    if stop is None or stop.reason.judge()[0] != "failed":
        return blame_server("bad-event", reading.reply.problem, REPORT, event.line)
    culprit, fix = _find_culprit([stop.reason.name])
    problem = reading.reply.problem
    return Diagnosis(culprit=culprit, rule="broken-off", problem=problem, fix=fix, line=stop.line)


def _find_culprit(labels: list[str]) -> tuple[Culprit, str]:
    known = (_OTHERS_FAULTS[label] for label in labels if label in _OTHERS_FAULTS)
    return next(known, ("server", _SEE_LOG))
