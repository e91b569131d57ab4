"""Turns a plugin's exception into a short cause, and a traceback without the host's frames."""

import importlib
import traceback
from pathlib import Path

from toolchat.sdk.api import ToolError
from toolchat.sdk.host.imports import is_own_code
from toolchat.sdk.host.setup_advice import advise_on_setup
from toolchat.sdk.messages import Failure
from toolchat.sdk.protocol import MAX_RESULT_CHARS
from toolchat.sdk.text import head_and_tail, one_line

_HEADING = "Traceback (most recent call last):\n"
_HIDDEN_FILES = ("<frozen", importlib.__file__, str(Path(__file__).parent))


def describe_call_failure(error: BaseException) -> Failure:
    """Describe a failure for the model. Advice for the developer goes with the traceback."""
    if isinstance(error, ToolError):
        message = head_and_tail(str(error), MAX_RESULT_CHARS).strip()
        return Failure(message or "the tool failed")

    details = _format_traceback(error)
    advice = advise_on_setup(error)
    if advice is not None:
        details += advice
    return Failure(_summarize(error), details)


def describe_load_failure(error: BaseException, plugin_path: str) -> Failure:
    """Describe a failure for the developer, with its place and any remedy."""
    cause = _locate(error, Path(plugin_path))
    advice = advise_on_setup(error)
    if isinstance(error, SystemExit):
        advice = 'A plugin is imported, so put a script\'s work under if __name__ == "__main__":'
    if advice is not None:
        cause = f"{cause.removesuffix('.')}. {advice}"
    return Failure(cause, _format_traceback(error))


def _summarize(error: BaseException) -> str:
    return one_line(f"{type(error).__name__}: {error}", 240).removesuffix(":")


def _locate(error: BaseException, plugin: Path) -> str:
    """Put the last line that ran in the user's own code before the cause."""
    if isinstance(error, SyntaxError):
        file = Path(error.filename or plugin)
        return f"{file.name}, line {error.lineno}: {one_line(str(error.msg), 400)}"
    for frame in reversed(_hide_frames(traceback.extract_tb(error.__traceback__))):
        file = Path(frame.filename)
        if file.is_relative_to(plugin) or (file.is_absolute() and is_own_code(str(file))):
            return f"{file.name}, line {frame.lineno}: {_summarize(error)}"
    return _summarize(error)


def _hide_frames(frames: traceback.StackSummary) -> traceback.StackSummary:
    shown = [frame for frame in frames if not frame.filename.startswith(_HIDDEN_FILES)]
    return traceback.StackSummary.from_list(shown)


def _format_traceback(error: BaseException) -> str:
    """The error's causes and the members of a group are in it too."""
    report = traceback.TracebackException.from_exception(error)
    parts = [report]
    while parts:
        part = parts.pop()
        part.stack = _hide_frames(part.stack)
        members = getattr(part, "exceptions", None) or []  # Python 3.10 has no groups.
        parts += filter(None, [part.__cause__, part.__context__, *members])
    return "".join(line for line in report.format() if line != _HEADING)
