"""Says where a result came from, if not from a tool that toolchat ran."""

from toolchat.core.events import Answerer, CallEnded

_SOURCES: dict[Answerer, str] = {
    "stub": "made up by a stub",
    "user": "made up by hand",
    "program": "from the program",
}
_MARKS: dict[Answerer, str] = {"stub": "stub", "user": "by hand"}


def describe_source(ended: CallEnded | None) -> str:
    """Write words such as `result made up by a stub`, or nothing for any other ending."""
    if ended is None or ended.answered_by == "tool" or ended.state not in ("done", "failed"):
        return ""
    kind = "result" if ended.state == "done" else "error"
    return f"{kind} {_SOURCES[ended.answered_by]}"


def mark_made_up(ended: CallEnded | None) -> str:
    """Return the word that stands beside a made-up result wherever it has one line, or nothing."""
    if ended is None:
        return ""
    return _MARKS.get(ended.answered_by, "")
