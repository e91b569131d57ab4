"""What did not load and which calls went wrong, for `--check` and for a tool that is missing."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from toolchat.cli.output import print_error
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.names import dotted_name, namespace_of
from toolchat.core.tools import LoadFault, Namespace
from toolchat.util.folders import PROJECT_FOLDER
from toolchat.util.text import one_line

if TYPE_CHECKING:
    from toolchat.engine.workspace import Workspace

MAX_LINE_CHARS = 500

_CALL_FAULTS: dict[ev.CallState, str] = {
    "failed": "failed",
    "invalid": "was invalid",
    "denied": "was denied",
    "not_run": "was not run",
    "cancelled": "was cancelled",
    "unknown": "has an unknown outcome",
}


@dataclass(frozen=True)
class LoadProblem:
    """One reason why tools are missing. Its text is masked."""

    namespace: str
    """This is empty if the problem is the whole project's."""
    state: str
    """This word stands in a table, where a tool has `on` or `off`."""
    summary: str
    cause: str
    debug: str = ""

    def __str__(self) -> str:
        return f"{self.summary}: {self.cause}"


_UNTRUSTED = LoadProblem(
    namespace="",
    state="untrusted",
    summary=f"{PROJECT_FOLDER}/ is not trusted",
    cause="its tools are off until you review it and run `toolchat trust`",
)


async def find_load_problems(workspace: "Workspace") -> list[LoadProblem]:
    """List the problems as they are now, without waiting for anything to load."""
    problems = [
        _describe(namespace, workspace)
        for namespace in workspace.tools.namespaces
        if namespace.state != "ready" or namespace.error
    ]
    if not await workspace.project.is_trusted():
        return [*problems, _UNTRUSTED]
    summary = "a file that the project names cannot be used"
    for cause in workspace.tools.project_problems:
        problems.append(LoadProblem("", "missing", summary, workspace.mask(cause)))
    return problems


async def find_missing_tools(workspace: "Workspace") -> list[LoadProblem]:
    """List the problems that fail a job."""
    # A job trusts its project, and with it MCP files that it may have no use or keys for.
    unasked = workspace.tools.found_servers
    return [each for each in await find_load_problems(workspace) if each.namespace not in unasked]


async def find_failed_checks(workspace: "Workspace") -> list[str]:
    """Say why `--check` fails on the tools as they have loaded."""
    problems = await find_missing_tools(workspace)
    if not problems and not workspace.tools.specs:
        return ["there are no tools"]
    return list(map(str, problems))


def _describe(namespace: Namespace, workspace: "Workspace") -> LoadProblem:
    name = namespace.name
    fault = namespace.fault
    if namespace.state == "loading" or fault is None:
        return LoadProblem(name, "loading", f"{name} is still loading", "it has no tools yet")
    cause = workspace.mask(namespace.error)
    # A server's last words have been shown with the notice of its failure.
    has_traceback = fault is LoadFault.FAILED and namespace.kind != "mcp"
    debug = workspace.mask(namespace.debug) if has_traceback else ""
    return LoadProblem(name, fault.name.lower(), f"{name} {fault.value}", cause, debug)


def summarize(problems: Iterable[LoadProblem]) -> str:
    """Name the problems in one clause. Their causes have been shown as notices."""
    return ", and ".join(dict.fromkeys(problem.summary for problem in problems))


async def refuse_if_not_loaded(workspace: "Workspace", tool_name: str) -> None:
    """Raise ToolchatError if a load problem may be why no tool has this name."""
    dotted = dotted_name(tool_name)
    for each in workspace.tools.namespaces:
        for skipped in each.skipped:
            if dotted == f"{each.name}.{skipped.name}":
                raise ToolchatError(workspace.mask(f"{dotted} cannot be a tool: {skipped.reason}"))

    problems = await find_load_problems(workspace)
    namespace = namespace_of(dotted)
    if namespace in workspace.tools.namespace_descriptions:
        problems = [problem for problem in problems if problem.namespace == namespace]
    if not problems:
        return
    for problem in problems:
        if problem.debug.strip():
            print_error(problem.debug.rstrip())
    raise ToolchatError(f"There is no tool {tool_name!r}, and {summarize(problems)}.")


class CallFaults:
    """Subscribes to a turn, and keeps a sentence for each call that went wrong."""

    def __init__(self) -> None:
        self.sentences: list[str] = []
        self._tools_by_call: dict[int, str] = {}

    def __call__(self, event: ev.Event) -> None:
        match event:
            case ev.ReplyEnded():
                self._tools_by_call |= {call.number: call.tool for call in event.calls}
            case ev.CallReady():
                self._tools_by_call[event.call] = event.tool
            case ev.CallEnded() if event.state in _CALL_FAULTS:
                tool = self._tools_by_call[event.call]
                fault = _CALL_FAULTS[event.state]
                cause = event.shown.removeprefix("[error] ")
                self.sentences.append(f"call {event.call}, {tool}, {fault}: {cause}")


def print_failed_checks(causes: Iterable[str], workspace: "Workspace") -> None:
    for cause in causes:
        print_error(f"check failed: {one_line(workspace.mask(cause), MAX_LINE_CHARS)}")
