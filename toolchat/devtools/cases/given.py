"""Reads from a session what the model was given at one moment. Everything here blocks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from toolchat.config.setup import Setup
from toolchat.core import events as ev
from toolchat.core.approval import MadeUpResult
from toolchat.core.errors import CallError, ToolchatError
from toolchat.core.history import Entry, History, UserMessage
from toolchat.core.loose_names import resolve_name
from toolchat.core.tools import Json, ToolSpec
from toolchat.core.trims import Trim
from toolchat.devtools.cases.case import Case, StubbedCall, Words, require_whole_history
from toolchat.devtools.cases.command import write_tool_options
from toolchat.devtools.cases.moments import Moment
from toolchat.devtools.cases.offered import find_offered
from toolchat.devtools.cases.scenes import ERROR_PREFIX
from toolchat.dialects.base import Dialect
from toolchat.dialects.calls.arguments import read_arguments
from toolchat.dialects.request_files.reader import RequestFile
from toolchat.engine.workspace import Workspace
from toolchat.sdk.exact_json import read_json
from toolchat.sessions.base import sets_base
from toolchat.sessions.fork_base import find_base
from toolchat.sessions.recorded_dialect import dialect_of
from toolchat.sessions.trace import RequestStep, Trace

# A check adds these parts of the system prompt again, as they are by then.
_ADDED_TO_PROMPT = re.compile(
    r"(?:^|\n\n)(?:The workspace's AGENTS\.md says:\n|The MCP server \S+ says this about its tools)"
)


@dataclass(frozen=True)
class Given:
    case: Case
    """It expects nothing yet."""
    tools: Sequence[ToolSpec]
    was_forced: bool = False
    """The request forced a call, which the case does not."""


def read_given(trace: Trace, moment: Moment, workspace: Workspace) -> Given:
    """Raise ToolchatError if the records that this needs are damaged."""
    request = moment.request
    if request is None:
        base = find_base(trace.records, moment.position)
        if base is not None:
            return _keep_request(base.find_dialect(), base.read_body())
        request = next((each for each in trace.requests if each.position > moment.position), None)
        if request is None:
            raise ToolchatError("No request follows this step, so its tools are not known.")

    body = read_json(trace.body(request))
    if any(sets_base(event) for _, event in trace.records[: request.position + 1]):
        return _keep_request(dialect_of(request.sent), body)
    return _keep_history(trace, moment, request, body, workspace)


def find_own_setup(request: RequestStep | None) -> Setup | None:
    """An imported session names no code and no server."""
    if request is None or request.setup is None or request.setup.origin != "own":
        return None
    return request.setup


def _keep_request(dialect: Dialect, body: Json) -> Given:
    """No check sends the provider's own tools, and they may hold a key."""
    require_whole_history(RequestFile(dialect, body))
    case = Case(request=RequestFile(dialect, dialect.strip_hosted_tools(body)[0]))
    return Given(case, case.declared_tools)


def _keep_history(
    trace: Trace, moment: Moment, request: RequestStep, body: Json, workspace: Workspace
) -> Given:
    dialect = dialect_of(request.sent)
    setup = request.setup or trace.setup or Setup()  # An import has only its last.
    own_setup = find_own_setup(request)
    loaded = workspace.tools.specs
    offered = find_offered(dialect, body, setup, loaded, has_code=own_setup is not None)

    system = setup.system  # With text markers, the body's prompt describes the tools too.
    if dialect.has_native_tools:
        system = _ADDED_TO_PROMPT.split(dialect.read_system_prompt(body))[0]

    history = list(_list_history(_read_entries(trace, moment), offered.specs))
    prompt = None
    last = history[-1] if history else None
    if isinstance(last, Words) and last.speaker == "user" and not last.media:
        prompt = last.text
        history.pop()
    sources = own_setup or Setup.from_options(workspace.settings.options)
    case = Case(
        prompt,
        system=system,
        history=history,
        tools=offered.patterns,
        tools_from=write_tool_options(sources, workspace.path),
        definitions=offered.definitions,
    )
    return Given(case, offered.specs, was_forced=dialect.release_choice(body) != body)


def _read_entries(trace: Trace, moment: Moment) -> list[Entry]:
    """Leave out what was trimmed, since the model did not see it."""
    history = History()
    for _, event in trace.records[: moment.position]:
        history.apply(event)
    trim = Trim()
    origin = moment.reply.origin if moment.reply else ""
    is_answered = False
    for position, (_, event) in enumerate(trace.records):
        # A trim is recorded once it has helped, which is after the first reply that did not fail.
        if isinstance(event, ev.ReplyEnded) and position >= moment.position:
            is_answered = not event.interrupted
        if is_answered and isinstance(event, ev.RequestSent):
            break
        if isinstance(event, ev.ContextTrimmed) and origin and event.origin == origin:
            trim = Trim.from_event(event)
    return history.entries_for_model(trim)


def _list_history(
    entries: Sequence[Entry], tools: Sequence[ToolSpec]
) -> Iterator[Words | StubbedCall]:
    for entry in entries:
        if isinstance(entry, UserMessage):
            yield Words("user", entry.text, entry.media)
            continue
        if entry.reply.text.strip():
            yield Words("assistant", entry.reply.text)
        for position, call in enumerate(entry.reply.calls):
            past = copy_call(call, entry.results.get(call.number), tools)
            arguments = entry.arguments.get(call.number, past.arguments)
            result = past.result or MadeUpResult("there is no result", is_error=True)
            yield replace(past, arguments=arguments, result=result, together=position > 0)


def copy_call(call: ev.Call, ended: ev.CallEnded | None, tools: Sequence[ToolSpec]) -> StubbedCall:
    """Arguments that cannot be read become none, as they do in any later request."""
    named = resolve_name(tools, call.name, call.namespace)
    try:
        arguments = read_arguments(call, named.spec.parameters if named else {}).values
    except CallError:
        arguments = {}
    copied = StubbedCall(named.spec.name if named else call.tool, arguments)
    if ended is None or ended.state == "passed_on":
        return copied
    is_error = ended.state != "done"
    text = ended.shown.removeprefix(ERROR_PREFIX) if is_error else ended.shown
    return replace(copied, result=MadeUpResult(text, is_error), media=ended.media)
