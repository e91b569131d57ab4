"""Puts the calls of a rerun into lines and JUnit."""

from collections import Counter
from collections.abc import Mapping, Sequence
from textwrap import indent

from toolchat.devtools.junit import JunitCase, Result, render_junit
from toolchat.devtools.rerun.runner import RerunCall
from toolchat.util.text import head_and_tail, one_line

_MAX_CALL_CHARS = 80
_MAX_MESSAGE_CHARS = 2000


def describe_call(row: RerunCall) -> str:
    line = f"{row.call:>4}  {_name_status(row):<12}  {_name_call(row)}"
    if row.status == "skipped":
        return f"{line}  ({row.message})"
    details = filter(None, (head_and_tail(row.message, _MAX_MESSAGE_CHARS), row.diff))
    return "\n".join([line, *(indent(text, " " * 6) for text in details)])


def write_total(rows: Sequence[RerunCall]) -> str:
    counts = Counter(row.status for row in rows)
    different = sum(row.differs for row in rows) - counts["held_back"]
    held_back = f"{counts['held_back']} held back, " if counts["held_back"] else ""
    return f"{counts['same']} same, {different} different, {held_back}{counts['skipped']} skipped"


def to_junit(rows: Sequence[RerunCall], problems: Mapping[str, str]) -> bytes:
    """`problems` says, by source, why calls did not run."""
    suites: dict[str, list[JunitCase]] = {}
    for row in rows:
        suites.setdefault(row.source, []).append(_to_junit_case(row))
    for source, problem in problems.items():
        error = JunitCase(name="rerun", result="error", message=problem)
        suites.setdefault(source, []).append(error)
    return render_junit("toolchat tools rerun", suites)


def _to_junit_case(row: RerunCall) -> JunitCase:
    name = f"call {row.call}: {_name_call(row)}"
    if row.status == "same":
        return JunitCase(name=name, result="passed", seconds=row.seconds)
    result: Result = "failure" if row.differs else "skipped"
    details = f"{row.message}\n{row.diff}".strip()
    return JunitCase(
        name=name, result=result, seconds=row.seconds, message=_name_status(row), details=details
    )


def _name_status(row: RerunCall) -> str:
    return row.status.replace("_", " ")


def _name_call(row: RerunCall) -> str:
    return one_line(f"{row.tool} {row.arguments}", _MAX_CALL_CHARS)
