"""Reads the cases of a check, together with the request that its options name."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from toolchat.core.broadcast import Subscriber
from toolchat.core.events import Notice
from toolchat.core.tools import ToolSpec
from toolchat.devtools.cases.case import Case
from toolchat.devtools.cases.reading import read_cases
from toolchat.devtools.cases.scoring import list_misfits
from toolchat.engine.request_loading import load_request_file
from toolchat.engine.request_session import list_file_warnings
from toolchat.engine.tool_scope import match_tools
from toolchat.engine.workspace import Workspace
from toolchat.util.text import one_line

_MAX_NAMES_CHARS = 300
_OWN_TOOLS_ONLY = (
    "No case offers a tool of a plugin or an MCP server. To try newer definitions on a `request` "
    "or in place of `definitions`, give them as --tools FILE.json, under the same names."
)


async def load_cases(path: Path, workspace: Workspace, notify: Subscriber) -> list[Case]:
    """Load the tools and read the cases. `--request` serves each that names no request."""
    await workspace.tools.load_all()
    options = workspace.launch.options
    request = None
    warnings = []
    if options.request is not None:
        request = await asyncio.to_thread(load_request_file, options.request, options.api)
        server = workspace.launch.server
        warnings += list_file_warnings(request, None if server is None else server.profile)

    tools = workspace.tools.specs
    cases = await asyncio.to_thread(read_cases, path, tools, workspace.path, request)
    warnings += await asyncio.to_thread(_list_misfits, cases, tools)
    has_code = options.mcp or any(each.suffix.lower() != ".json" for each in options.tools)
    if has_code and cases and not any(case.offers_every_tool or case.tools for case in cases):
        warnings.append(_OWN_TOOLS_ONLY)
    if hosted := await asyncio.to_thread(_list_hosted, cases):
        names = one_line(workspace.mask(", ".join(hosted)), _MAX_NAMES_CHARS)
        warnings.append(f"Left out of the requests, so that the provider runs nothing: {names}.")
    for warning in warnings:
        notify(Notice(workspace.mask(warning), "warning"))
    return cases


def list_unused_files(cases: Sequence[Case], workspace: Workspace) -> list[str]:
    """Tell of each file of definitions in `--tools` that reaches no case. This blocks."""
    if any(case.offers_every_tool for case in cases):
        return []
    declared = [spec for spec in workspace.tools.specs if spec.declaration and spec.file]
    kept = [spec for case in cases for spec in case.declared_tools]
    used = {spec.name for spec in kept}
    used |= {spec.name for case in cases for spec in match_tools(declared, case.tools or ())}

    sentences = []
    for path in workspace.launch.options.tools:
        target = path.resolve()
        specs = [spec for spec in declared if Path(spec.file).resolve() == target]
        if not specs or any(spec.name in used for spec in specs):
            continue
        sentence = f"No case uses {path.name}, which has {_list_names(specs)}."
        if kept:
            sentence += f" To replace a case's tools, give them their names: {_list_names(kept)}."
        sentences.append(workspace.mask(sentence))
    return sentences


def _list_names(specs: Sequence[ToolSpec]) -> str:
    return one_line(", ".join(dict.fromkeys(spec.name for spec in specs)), _MAX_NAMES_CHARS)


def _list_misfits(cases: Sequence[Case], loaded: Sequence[ToolSpec]) -> list[str]:
    return [
        f"Case {number} {misfit}"
        for number, case in enumerate(cases, 1)
        for misfit in list_misfits(case, [*case.declared_tools, *loaded])
    ]


def _list_hosted(cases: Sequence[Case]) -> list[str]:
    names: list[str] = []
    for case in cases:
        if case.request is not None:
            names += case.request.dialect.strip_hosted_tools(case.request.body)[1]
    return list(dict.fromkeys(names))
