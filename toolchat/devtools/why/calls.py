"""Says whose fault it is that one call went wrong."""

import re
from difflib import get_close_matches

from toolchat.core import events as ev
from toolchat.core.diagnosis import Culprit, Diagnosis
from toolchat.core.failures import has_program_coped
from toolchat.core.names import literal_name
from toolchat.devtools.why.offered_tools import OfferedTools
from toolchat.sessions.trace import CallStep
from toolchat.util.masking import Masker
from toolchat.util.text import one_line

MAX_NAME_CHARS = 64
MAX_CAUSE_CHARS = 400

# A stored call has no code for its cause, so these go by the words that the gate has used.
_NO_SUCH_TOOL = re.compile(r"there is no tool .*?(?:Did you mean (?P<near>.*)\?)?$", re.DOTALL)
_TOOL_IS_BROKEN = re.compile(
    r"the (MCP server|plugin|plugin's process|schema of this tool) |timed out after "
    r"|\S+ (is no longer installed|was changed on disk)"
)
_AGAINST_CONTROLS = re.compile(r"not run: ((no tool|only .*) may be (called|made) .*)", re.DOTALL)

# Only Messages can mark a result as an error. These are the words in which the Agents SDK,
# Pydantic AI, LangGraph and MCP's SDK tell the model of one, and Python's own.
_FRAMEWORK_ERROR = re.compile(
    r"\AAn error occurred while (running the tool|parsing tool arguments)"
    r"|\A(Error executing tool |Traceback \(most recent call last\):)"
    r"|(\nFix the errors and try again|\n Please fix (your mistakes|the error and try again))\.\Z"
)
# Claude Code marks its user's denial as an error.
_PROGRAMS_DENIAL = re.compile(
    r"The user doesn't want to (proceed|take this action)|\[Request interrupted by user"
)
_FRAME = re.compile(r'^ *File "(?P<file>[^"\n]+)", line (?P<line>\d+).*', re.MULTILINE)
_EXCEPTION = re.compile(r"^\S.*", re.MULTILINE)


class CallJudge:
    def __init__(self, offered: OfferedTools, masker: Masker) -> None:
        self._offered = offered
        self._masker = masker

    def find_model_fault(self, step: CallStep) -> Diagnosis | None:
        """Judge a call in the reply to the request that `offered` has last read."""
        if step.is_tapped:
            return self._check_tapped(step)
        if step.ended is None:
            return None
        cause = _read_cause(step.ended)
        against = _AGAINST_CONTROLS.fullmatch(cause)
        if step.state == "not_run" and against is not None:
            problem = f"The model called {self._name(step)} against the turn's controls"
            fix = "Use a server that enforces `tool_choice`, or say so in the prompt."
            problem = f"{problem}: {self._quote(against[1].partition(';')[0])}"
            return _report(step, "model", "forbidden-call", problem, fix)
        if step.state != "invalid" or _has_failed(step.ended):
            return None
        missing = _NO_SUCH_TOOL.match(cause)
        if missing is not None:
            return self._report_invented(step, missing["near"] or "")
        return self._report_arguments(step, cause)

    def find_tool_fault(self, step: CallStep) -> Diagnosis | None:
        """A made-up error, a denial and a cancellation are no fault of the tool."""
        ended = step.ended
        if ended is None or not _has_failed(ended):
            return None
        cause = _read_cause(ended)
        fix = "Mend the tool if this is a bug; if the call was wrong, say why in its description."
        if ended.did_not_run or ended.state == "invalid":
            fix = "Make the tool start again; `toolchat tools list` shows whether it loads."
        elif ended.answered_by == "program":
            fix = "Look in your program's log for this call; the model saw only this result."
        # A tool that has words for its outcome, such as `exit 1`, has not crashed itself.
        crash = None if ended.outcome else _read_traceback(ended.debug) or _read_traceback(cause)
        if crash is not None:
            cause, place = crash
            fix = f"Mend the error at {place}, or catch it and tell the model what to do."
        problem = f"{self._name(step)} failed: {self._quote(cause or 'it gave no reason')}"
        return _report(step, "tool", "tool-failed", problem, fix)

    def _check_tapped(self, step: CallStep) -> Diagnosis | None:
        tools = self._offered.tools
        if tools.is_invented(step.call):
            near = get_close_matches(step.call.tool[:MAX_NAME_CHARS], list(tools.specs), 1)
            return self._report_invented(step, "".join(near))
        misfit = tools.find_misfit(step.call, was_coped_with=has_program_coped(step.ended))
        return None if misfit is None else self._report_arguments(step, misfit)

    def _report_invented(self, step: CallStep, near: str) -> Diagnosis:
        name = self._shorten(literal_name(step.call.name, step.call.namespace))
        problem = f"The model called {name}, but there is no such tool."
        fix = "Offer such a tool, or take out whatever in the prompt or history suggests it."
        if near:
            fix = f"It may have meant {near}; use only that exact name in the prompt."
        return _report(step, "model", "invented-tool", problem, fix)

    def _report_arguments(self, step: CallStep, cause: str) -> Diagnosis:
        problem = f"The model's arguments do not fit {self._name(step)}: {self._quote(cause)}"
        fix = "Describe the parameters more plainly, with an example, or use strict mode."
        return _report(step, "model", "bad-arguments", problem, fix)

    def _name(self, step: CallStep) -> str:
        return self._shorten(step.tool)

    def _shorten(self, name: str) -> str:
        return one_line(self._masker.mask(name), MAX_NAME_CHARS) or "a tool with no name"

    def _quote(self, cause: str) -> str:
        return one_line(self._masker.mask(cause), MAX_CAUSE_CHARS).rstrip(".") + "."


def _has_failed(ended: ev.CallEnded) -> bool:
    if ended.answered_by == "program":
        is_error = ended.state == "failed" or _FRAMEWORK_ERROR.search(ended.result)
        return bool(is_error) and not _PROGRAMS_DENIAL.match(ended.result)
    if ended.state == "invalid":
        # A plugin can also crash as it is imported again, or as it checks the arguments.
        return bool(_TOOL_IS_BROKEN.match(_read_cause(ended)) or _read_traceback(ended.debug))
    return ended.state == "failed" and ended.answered_by == "tool"


def _read_traceback(text: str) -> tuple[str, str] | None:
    """Return the exception of a Python traceback, and its last place outside the libraries."""
    frames = list(_FRAME.finditer(text))
    exception = _EXCEPTION.search(text, frames[-1].end()) if frames else None
    if exception is None:
        return None
    own_frames = [frame for frame in frames if "/lib/python" not in frame["file"]]
    frame = (own_frames or frames)[-1]
    return exception[0], f"{frame['file']}, line {frame['line']}"


def _read_cause(ended: ev.CallEnded) -> str:
    return ended.result.removeprefix("[error] ").strip()


def _report(step: CallStep, culprit: Culprit, rule: str, problem: str, fix: str) -> Diagnosis:
    return Diagnosis(
        culprit=culprit,
        rule=rule,
        problem=problem,
        fix=fix,
        request=step.request.number if step.request else 0,
        call=step.call.number,
    )
