"""Asks what should have happened at a step, and saves that as a case."""

import asyncio
from dataclasses import dataclass, replace
from typing import Literal

from toolchat.core.controls import split_tool_names
from toolchat.core.errors import ConfigError
from toolchat.core.tools import find_tool
from toolchat.devtools.cases.case import Case
from toolchat.devtools.cases.command import write_command
from toolchat.devtools.cases.drafts import Draft, expect_tool, make_draft, warn_of_repeat
from toolchat.devtools.cases.reading import read_expectation
from toolchat.devtools.cases.saving import save_case
from toolchat.devtools.cases.scoring import list_misfits
from toolchat.devtools.cases.text import write_expectation
from toolchat.engine.workspace import Workspace
from toolchat.sessions.trace import AnyStep, Trace
from toolchat.ui.cases.form import CaseForm, Entries
from toolchat.ui.dialogs.picker import Choice, Picker
from toolchat.ui.tasks import TaskRunner
from toolchat.util.formatting import pluralize
from toolchat.util.text import one_line, to_json

DEFAULT_FILE = "cases.toml"
_MAX_NAME_CHARS = 60
_MAX_DETAIL_CHARS = 100
_NOT_FORCED = "The request forced a call. A check does so only with --tool-choice."

Kind = Literal["call", "other", "none", "sequence", "never"]

_EXPLANATIONS: dict[Kind, str] = {
    "none": "The model must answer in words.",
    "sequence": (
        "From the turn's start, these calls must come in order, and get these results. "
        "Any other call but a read is a miss."
    ),
    "never": "The model may do anything but call these tools.",
}


@dataclass(frozen=True)
class _Option:
    kind: Kind
    expected: Case


async def ask_and_save(
    trace: Trace, step: AnyStep, workspace: Workspace, tasks: TaskRunner
) -> str | None:
    """Return the notice to show, or None if the user backs out."""
    draft = await asyncio.to_thread(make_draft, trace, step, workspace)
    while option := await tasks.show(Picker("What should have happened?", _list_choices(draft))):
        if option.kind == "other":
            tools = [
                Choice(each, each.name, one_line(each.description, _MAX_DETAIL_CHARS))
                for each in draft.given.tools
            ]
            spec = await tasks.show(Picker("Which tool should have been called?", tools))
            if spec is None:
                continue
            option = _Option("other", expect_tool(spec, draft))
        notice = await tasks.show(_make_form(draft, option, workspace))
        if notice is not None:
            return notice
    return None


def _list_choices(draft: Draft) -> list[Choice[_Option]]:
    """The first is the default, so it is what happened only if that went well."""
    sound = []
    faulty = []
    for made in draft.calls:
        call = made.call
        option = _Option("call", Case(tool=call.tool, arguments=call.arguments))
        detail = one_line(f"{call.tool} {to_json(call.arguments)}", _MAX_DETAIL_CHARS)
        if not made.fault:
            sound.append(Choice(option, "The call that was made", detail))
        elif find_tool(draft.given.tools, call.tool):
            faulty.append(Choice(option, f"The call that {made.fault}", detail))

    others = []
    if draft.given.tools:
        label = "Another call" if draft.calls else "A call"
        others.append(Choice(_Option("other", Case()), label, "pick the tool and its arguments"))
    no_call = Choice(_Option("none", Case()), "No call", "an answer in words")
    if draft.is_answer:
        sound.append(replace(no_call, detail="an answer in words, as happened"))
    else:
        others.append(no_call)
    if draft.sequence:
        option = _Option("sequence", Case(calls=draft.sequence))
        detail = f"{pluralize(len(draft.sequence), 'call')}: {option.expected.expected}"
        others.append(Choice(option, "The turn's sequence", one_line(detail, _MAX_DETAIL_CHARS)))
    if draft.given.tools:
        known = [each.call.tool for each in draft.calls[:1]]
        never = [name for name in known if find_tool(draft.given.tools, name)]
        detail = ", ".join(never) or "tools that you name"
        others.append(Choice(_Option("never", Case(never=never)), "Anything but", detail))

    has_gone_wrong = bool(draft.calls and draft.calls[0].fault)
    return [*others, *sound, *faulty] if has_gone_wrong else [*sound, *others, *faulty]


def _make_form(draft: Draft, option: _Option, workspace: Workspace) -> CaseForm:
    expected = option.expected
    given = draft.turn if option.kind == "sequence" else draft.given
    has_box = option.kind in ("call", "other", "sequence")
    name = ""
    if given.case.prompt is None:
        name = one_line(given.case.title, _MAX_NAME_CHARS)
    entries = Entries(
        expected=write_expectation(expected) if has_box else None,
        never=None if option.kind == "none" else ", ".join(expected.never),
        name=name,
        file=DEFAULT_FILE,
    )
    explanation = _EXPLANATIONS.get(option.kind) or _explain_call(draft, expected.tool)

    async def save(entries: Entries, replaces: bool) -> str:
        return await asyncio.to_thread(_save, draft, option.kind, workspace, entries, replaces)

    return CaseForm("Save as a case", f"{draft.summary}\n{explanation}", entries, save)


def _explain_call(draft: Draft, tool: str) -> str:
    spec = find_tool(draft.given.tools, tool)
    names = spec.parameters.get("properties") if spec else None
    takes = f" It takes {', '.join(names)}." if isinstance(names, dict) and names else ""
    return f"Only this reply is scored. Keep only the arguments that must match.{takes}"


def _save(draft: Draft, kind: Kind, workspace: Workspace, entries: Entries, replaces: bool) -> str:
    """Raise ConfigError for a mistake in the entries. This blocks on the disk."""
    given = draft.turn if kind == "sequence" else draft.given
    never = split_tool_names(entries.never) if entries.never and entries.never.strip() else ()
    expected = read_expectation(entries.expected or "", never, given.tools)
    if kind == "never" and not never:
        raise ConfigError("Name at least one tool to forbid.")
    if not entries.file.endswith(".toml"):
        raise ConfigError("Name a file that ends in .toml.")
    try:
        path = workspace.path / workspace.settings.environment.folders.expand(entries.file)
    except RuntimeError:
        raise ConfigError(f"{entries.file} starts in the home folder of no known user.") from None

    case = replace(
        given.case,
        tool=expected.tool,
        arguments=expected.arguments,
        calls=expected.calls,
        never=expected.never,
        name=entries.name,
    )
    if case.prompt is None and not case.name:
        case = replace(case, name=one_line(case.title, _MAX_NAME_CHARS) or "request")
    saved = save_case(path, case, workspace.mask, replaces=replaces)
    command = write_command(path, saved.sources, draft.server, workspace.path)
    advice = "Run it with"
    if not draft.server.has_server and workspace.settings.server is None:
        advice = "To run it, add --profile or --base-url to"
    warnings = saved.warnings + [f"The case {each}" for each in list_misfits(case, given.tools)]
    if kind == "other":
        warnings += warn_of_repeat(case, draft)
    if given.was_forced:
        warnings.append(_NOT_FORCED)
    return workspace.mask(" ".join(["Saved.", *warnings, f"{advice}: {command}"]))
