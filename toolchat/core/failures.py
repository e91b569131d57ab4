"""Says whether a call has failed, so that every list, count and screen agrees."""

import re

from toolchat.core import events as ev

_ERROR_WORDS = re.compile(r"error|invalid|exception|fail", re.IGNORECASE)
_MAX_SEARCHED_CHARS = 400


def has_call_failed(passed_on: ev.CallPassedOn | None, ended: ev.CallEnded | None) -> bool:
    """A tapped call with a fault has failed, unless the program has forgiven that."""
    if ended is not None and ended.state in ev.FAILED_STATES:
        return True
    if passed_on is None or not passed_on.fault:
        return False
    return not (passed_on.is_forgivable and has_program_coped(ended))


def has_program_coped(ended: ev.CallEnded | None) -> bool:
    """Tell whether a tapped program has sent a result that does not read as an error."""
    if ended is None or ended.state in ("failed", "passed_on"):
        return False
    return not _ERROR_WORDS.search(ended.result[:_MAX_SEARCHED_CHARS])
