"""Words that several rules on replies share."""

from toolchat.core import events as ev
from toolchat.core.diagnosis import Diagnosis
from toolchat.util.text import one_line, repair_surrogates

_MAX_QUOTED_CHARS = 80

REPORT = "Try again, and if it recurs, report this line to the makers of the server or gateway."
UNSTREAM = "Ask without streaming, or update the server or gateway that wrote this line."


def blame_server(
    rule: str,
    problem: str,
    fix: str,
    line: int,
    call: ev.Call | None = None,
) -> Diagnosis:
    number = call.number if call else None
    return Diagnosis(culprit="server", rule=rule, problem=problem, fix=fix, line=line, call=number)


def quote(text: str) -> str:
    return repair_surrogates(one_line(text, _MAX_QUOTED_CHARS))


def name_call(call: ev.Call) -> str:
    return f"the call to {quote(call.name)}" if call.name else "a call"
