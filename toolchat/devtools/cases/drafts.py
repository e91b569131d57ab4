"""Offers what a case could expect at a step of a session. Everything here blocks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from toolchat.config.setup import Setup
from toolchat.core.errors import CallError
from toolchat.core.tools import ToolSpec, find_tool
from toolchat.devtools.cases.case import Case, StubbedCall
from toolchat.devtools.cases.given import Given, copy_call, find_own_setup, read_given
from toolchat.devtools.cases.moments import Moment, find_stretch, is_builtin, list_moments
from toolchat.dialects.calls.arguments import read_arguments
from toolchat.dialects.calls.conform import conform
from toolchat.engine.workspace import Workspace
from toolchat.gate.stubs.reading import to_json_data
from toolchat.sessions.recorded_dialect import dialect_of
from toolchat.sessions.trace import AnyStep, CallStep, Trace
from toolchat.toolsets.declared.toolset import prepare_tool
from toolchat.toolsets.schemas.validation import validate_by_schema
from toolchat.util.network.proxies import is_loopback
from toolchat.util.text import one_line
from toolchat.util.urls import trim_base_url

_MAX_SUMMARY_CHARS = 150
_REPEATED = (
    "The case expects the very call that {}, so it may pass while the fault is there. "
    "Change its `arguments` to those that should have come."
)
_FAULTS = {
    "failed": "failed",
    "invalid": "was invalid",
    "denied": "was denied",
    "not_run": "was not run",
    "cancelled": "was cancelled",
    "skipped": "was skipped",
    "unknown": "has no known result",
}


@dataclass(frozen=True)
class MadeCall:
    call: StubbedCall
    fault: str
    """If the call did not go well, these words say so, such as `was denied`."""


@dataclass(frozen=True, kw_only=True)
class Draft:
    given: Given
    calls: list[MadeCall]
    """These are the calls of the step's reply. The one that was selected is the first."""
    is_answer: bool
    """The reply was a whole answer in words."""
    summary: str
    """This says what happened."""
    turn: Given
    """This is what the model was given at the start of the turn."""
    sequence: list[StubbedCall]
    """These are the calls of the whole turn that a model should make again."""
    server: Setup


def make_draft(trace: Trace, step: AnyStep, workspace: Workspace) -> Draft:
    """Raise ToolchatError if no case can be made of the step."""
    moments = list_moments(trace)
    start, judged = find_stretch(moments, step)
    given = read_given(trace, start, workspace)
    in_turn = [moment for moment in moments if moment.turn == start.turn]
    turn = given if in_turn[0] is start else read_given(trace, in_turn[0], workspace)

    steps = sorted(judged.calls, key=lambda each: each is not step)
    calls = [_read_call(each, given.tools) for each in steps if not is_builtin(each)]
    reply = judged.reply
    is_whole = reply is not None and reply.ending in ("complete", "unconfirmed")
    return Draft(
        given=given,
        calls=calls,
        is_answer=is_whole and not judged.calls and not judged.has_failed_turn,
        summary=one_line(_summarise(judged, calls), _MAX_SUMMARY_CHARS),
        turn=turn,
        sequence=_list_sequence(in_turn, turn.tools),
        server=_find_server(trace, judged, workspace),
    )


def expect_tool(spec: ToolSpec, draft: Draft) -> Case:
    """Expect a tool, with those of the model's own arguments that it also takes."""
    made = draft.calls[0].call.arguments if draft.calls else {}
    properties = spec.parameters.get("properties")
    names = properties if isinstance(properties, dict) else {}
    return Case(tool=spec.name, arguments={name: made[name] for name in made if name in names})


def warn_of_repeat(expected: Case, draft: Draft) -> list[str]:
    """Tell if a case that should ask for another call is met by one that was made."""
    spec = find_tool(draft.given.tools, expected.tool)
    for made in draft.calls:
        if spec is None or made.call.tool != spec.name:
            continue
        wanted = to_json_data(expected.arguments)
        given = to_json_data(made.call.arguments)
        # An invalid call is a miss even if it has all the expected arguments.
        is_met = made.fault != _FAULTS["invalid"] and given | wanted == given
        if is_met or wanted == given:
            return [_REPEATED.format(made.fault or "was made")]
    return []


def _read_call(step: CallStep, tools: Sequence[ToolSpec]) -> MadeCall:
    call = copy_call(step.call, step.ended, tools)
    if step.decided is not None and step.decided.edited is not None:
        call = replace(call, arguments=step.decided.edited)
    elif step.ready is not None:
        call = replace(call, arguments=step.ready.arguments)

    spec = find_tool(tools, call.tool)
    if spec is None or (step.ready is None and not _is_valid(step, spec)):
        return MadeCall(call, _FAULTS["invalid"])
    if step.decided is not None and not step.decided.approved:
        return MadeCall(call, _FAULTS["denied"])
    return MadeCall(call, _FAULTS.get(step.state, ""))


def _is_valid(step: CallStep, spec: ToolSpec) -> bool:
    """Nothing has checked a call that was another program's."""
    if spec.declaration is None:
        return step.state != "invalid"
    spec = spec if spec.file else prepare_tool(spec)
    try:
        values = read_arguments(step.call, spec.parameters).values
        validate_by_schema(spec, conform(values, spec.checked_parameters).arguments)
    except CallError:
        return False
    return True


def _list_sequence(moments: Sequence[Moment], tools: Sequence[ToolSpec]) -> list[StubbedCall]:
    """A call that went wrong is left out, since expecting it would make a test of the mistake."""
    sequence = []
    for moment in moments:
        made = [_read_call(step, tools) for step in moment.calls if not is_builtin(step)]
        sound = [each.call for each in made if not each.fault]
        sequence += [replace(call, together=at > 0, media=()) for at, call in enumerate(sound)]
    return sequence


def _summarise(moment: Moment, calls: Sequence[MadeCall]) -> str:
    if calls:
        named = [
            f"{each.call.tool}, which {each.fault}" if each.fault else each.call.tool
            for each in calls
        ]
        return f"The model called {'; '.join(named)}."
    if moment.reply is None or not moment.is_answered:
        return "The request got no whole reply."
    if moment.calls:
        return f"The model called {moment.calls[0].tool}."
    return f"The model made no call, and said: {moment.reply.text}"


def _find_server(trace: Trace, moment: Moment, workspace: Workspace) -> Setup:
    """Name the server that the session used, or else that of the launch."""
    settings = workspace.settings
    launch = Setup.from_options(settings.options)
    request = next((each for each in trace.requests if each.position >= moment.position), None)
    if request is None or request.sent.sender == "toolchat":
        return find_own_setup(request) or launch

    # A tapped session may have been imported, and must not lead the user's key to a stranger.
    base_url = request.sent.url.partition("?")[0].removesuffix(dialect_of(request.sent).path)
    for name, profile in settings.config.profiles.items():
        if base_url and trim_base_url(profile.base_url) == base_url:
            return Setup(profile=name)
    with suppress(ValueError):
        if is_loopback(urlsplit(base_url).hostname or ""):
            return Setup(base_url=base_url)
    return Setup(profile=launch.profile, base_url=launch.base_url)
