"""The few words that stand for a call wherever it has one line."""

from toolchat.core.events import CallEnded
from toolchat.core.tools import Json
from toolchat.ui.render.call_states import STATE_STYLES
from toolchat.util.formatting import pluralize
from toolchat.util.text import one_line, to_json

MAX_ARGUMENT_CHARS = 200
MAX_QUOTED_RESULT_CHARS = 20

# Tools of every origin use these names for what a call is about. An earlier one says more.
_MAIN_NAMES = ("command", "pattern", "query", "url", "path", "file_path")


def main_argument_name(arguments: Json) -> str | None:
    """Name the argument that says best what a call is about."""
    given = [name for name, value in arguments.items() if value not in (None, "", [], {})]
    for name in _MAIN_NAMES:
        if name in given:
            return name
    return next(iter(given), None)


def main_argument(arguments: Json) -> str:
    """Write the main argument on one line. A value that is not text needs its name beside it."""
    name = main_argument_name(arguments)
    if name is None:
        return ""
    value = arguments[name]
    if isinstance(value, str):
        return one_line(value, MAX_ARGUMENT_CHARS)
    return one_line(f"{name}={to_json(value)}", MAX_ARGUMENT_CHARS)


def describe_outcome(ended: CallEnded) -> str:
    """Give the tool's own words, or else a short result itself, its size, or the call's state."""
    if ended.outcome:
        return ended.outcome
    if ended.state != "done":
        return STATE_STYLES[ended.state].label
    if ended.media:
        return pluralize(len(ended.media), "picture" if ended.media[0].is_image else "file")

    result = ended.result.strip()
    line_count = count_lines(result)
    if line_count > 1:
        return pluralize(line_count, "line")
    if len(result) <= MAX_QUOTED_RESULT_CHARS and result.isprintable():
        return result
    return pluralize(len(result), "character")


def count_lines(text: str) -> int:
    """A line break at the very end starts no line."""
    return text.count("\n") + (not text.endswith("\n"))
