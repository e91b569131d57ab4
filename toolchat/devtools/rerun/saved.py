"""Reads a session or its export, and says which of its calls can run again, and in what setup."""

import asyncio
import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from toolchat.config.restoring import Restored, restore
from toolchat.config.setup import Setup
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.names import RESULT_READ, TOOL_SEARCH
from toolchat.core.result_sources import describe_source
from toolchat.engine.workspace import Workspace
from toolchat.sdk.exact_json import read_json
from toolchat.sessions.importing import read_export
from toolchat.sessions.info import workspace_key
from toolchat.sessions.recorded_dialect import dialect_of
from toolchat.sessions.setup_query import read_setup
from toolchat.sessions.trace import CallStep, RequestStep, Trace
from toolchat.util.formatting import pluralize
from toolchat.util.masking import MASK

_OTHER_WORKSPACE = "This session began in {}. Its calls run again in the current workspace."

_REASONS: dict[str, str] = {
    "invalid": "it was invalid",
    "not_run": "it was not run",
    "denied": "it was denied",
    "cancelled": "it was cancelled",
    "skipped": "it was a repeat",
}


class NothingToRerunError(ToolchatError):
    """The session can be read, but none of its calls can run again."""


@dataclass(frozen=True)
class SavedSession:
    name: str
    """This is the session's id, or the file's path as the user gave it."""
    calls: list[CallStep]
    skip_reasons: dict[int, str]
    """The calls with these numbers must not run again."""
    restored: Restored


async def read_saved(source: str, workspace: Workspace) -> SavedSession:
    """Read a file or a stored session, or raise ToolchatError if it cannot be run again."""
    notices = []
    if await asyncio.to_thread(_is_path, source):
        name = source
        trace = await asyncio.to_thread(lambda: Trace(read_export(Path(source)).records))
        setup = trace.setup or Setup(origin="imported")
    else:
        info = await workspace.sessions.find(source)
        name = info.id
        trace = await workspace.sessions.read_trace(info.id, streams=False)
        remembered = await asyncio.to_thread(read_setup, workspace.sessions.database, info.id)
        setup = remembered or Setup()
        if info.workspace != workspace_key(workspace.path):
            notices.append(ev.Notice(_OTHER_WORKSPACE.format(info.workspace), "warning"))

    calls = [step for step in trace.steps if isinstance(step, CallStep)]
    reasons = await asyncio.to_thread(_find_skip_reasons, trace, calls)
    if len(reasons) == len(calls):
        counts = Counter(reasons.values()).items()
        skipped = ", ".join(f"{pluralize(count, 'call')} ({reason})" for reason, count in counts)
        cause = f"skipped {skipped}" if skipped else "it has no call"
        raise NothingToRerunError(f"{name} has nothing to rerun: {cause}.")

    launch = workspace.launch
    # A stub would answer in the place of the tool that is to be tested.
    given = replace(launch.options, stubs=None)
    restored = await asyncio.to_thread(restore, _for_tools(setup), given, launch.environment, name)
    restored = replace(restored, notices=restored.notices + notices)
    return SavedSession(name, calls, reasons, restored)


def _find_skip_reasons(trace: Trace, calls: list[CallStep]) -> dict[int, str]:
    reasons = {}
    offered: set[str] = set()
    is_tapped = any(request.sent.sender != "toolchat" for request in trace.requests)
    for step in calls:
        reason = _explain_skip(step)
        # The history of a request file, or of a case, may have been written by hand.
        if step.is_quoted and not is_tapped:
            reason = "it is only quoted in a history"
        # A program answers even a call of a tool that it lacks, and cannot always mark the error.
        if reason is None and step.request and step.is_tapped and step.tool not in offered:
            offered |= _list_offered(trace, step.request) or {step.tool}
            if step.tool not in offered:
                reason = "the program had no such tool"
        if reason is not None:
            reasons[step.call.number] = reason
    return reasons


def _list_offered(trace: Trace, request: RequestStep) -> set[str]:
    try:
        parsed = dialect_of(request.sent).read_request(read_json(trace.body(request)))
    except ToolchatError:
        return set()
    return {spec.name for spec in parsed.tools + parsed.client_tools}


def _explain_skip(step: CallStep) -> str | None:
    """Say why a call must not run again. Only one that ran to its end may."""
    ended = step.ended
    if ended is None or ended.state not in ("done", "failed"):
        return _REASONS.get(step.state, "its result is unknown")
    if ended.answered_by in ("stub", "user"):
        return describe_source(ended)
    if ended.did_not_run:
        return "it did not reach its tool"
    if ended.answered_by == "program":
        if step.call.cut or (step.values is None and _needs_object(step.call)):
            return _REASONS["invalid"]
    elif step.tool in (TOOL_SEARCH, RESULT_READ):
        return "it is toolchat's own"
    if MASK in step.arguments:
        return "its arguments held a key, which is never stored"
    return None


def _needs_object(call: ev.Call) -> bool:
    return call.style != "custom" and bool(call.arguments.strip())


def _is_path(source: str) -> bool:
    """An id has only letters and digits. A file of that name wins."""
    return os.path.isfile(source) or not source.strip().isalnum()  # noqa: PTH113  It never raises.


def _for_tools(setup: Setup) -> Setup:
    """Keep the tools and what restricts them. No model is asked, so its server may be gone."""
    return Setup(
        no_builtin=setup.no_builtin,
        tools=setup.tools,
        mcp=setup.mcp,
        mcp_folder=setup.mcp_folder,
        python=setup.python,
        env_file=setup.env_file,
        deny=setup.deny,
        ask=setup.ask,
        switched_off=setup.switched_off,
        origin=setup.origin,
    )
