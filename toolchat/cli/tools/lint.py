"""`toolchat tools lint`."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from toolchat.cli.command import Command
from toolchat.cli.headless import run_headless
from toolchat.cli.options import (
    INPUT_FILE,
    api_option,
    json_array_option,
    load_settings,
    tool_options,
)
from toolchat.cli.output import print_error, print_json, print_result
from toolchat.core.errors import ConfigError
from toolchat.core.tools import Json, Namespace
from toolchat.util.formatting import pluralize
from toolchat.util.text import to_json

if TYPE_CHECKING:
    from toolchat.devtools.lint.findings import Finding
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.workspace import Workspace


class _Report(NamedTuple):
    findings: Sequence["Finding"]
    notes: list[str]
    tool_count: int


@click.command("lint", cls=Command)
@click.argument("names", metavar="[NAMESPACE]...", nargs=-1)
@click.option(
    "--request", "request_file", type=INPUT_FILE, help="Lint this request's tools instead."
)
@click.option(
    "--resume",
    "session",
    metavar="ID",
    help="Lint the tools of a session's latest request instead.",
)
@json_array_option
@tool_options
@api_option
def lint_tools(
    names: Sequence[str],
    request_file: Path | None,
    session: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Report what in the tools would confuse a model.

    Exits 1 on a finding. An MCP server may be someone else's, so its faults are only notes unless
    it is named.
    """
    settings = load_settings(options)
    request_file = request_file or settings.options.request
    session = session or settings.options.resume
    if sum(map(bool, (names, request_file, session))) > 1:
        raise ConfigError("Give only one of a namespace, --request and --resume.")

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        if request_file or session:
            report = await _lint_request(workspace, request_file, session or "")
        else:
            await workspace.tools.load_all()
            report = await _lint(workspace, names)
        _print_report(report, workspace, as_json=as_json)
        return 1 if report.findings else 0

    # A request's tools are all that is linted, so its session's setup is not brought back.
    without_request = replace(settings.options, request=None, resume=None)
    run_headless(replace(settings, options=without_request), work)


async def _lint_request(workspace: "Workspace", file: Path | None, session: str) -> _Report:
    from toolchat.devtools.lint.request import lint_request_file, lint_session

    if file is None:
        report = await lint_session(session, workspace)
    else:
        report = await lint_request_file(file, workspace)
    return _Report(report.findings, [], report.tool_count)


async def _lint(workspace: "Workspace", names: Sequence[str]) -> _Report:
    from toolchat.devtools.lint import lint_namespaces
    from toolchat.engine.toolbox import MAX_UP_FRONT

    namespaces = _choose(workspace.tools.namespaces, names)
    servers = [each for each in namespaces if each.kind == "mcp"]
    plugins = [each for each in namespaces if each.kind in ("shipped", "plugin")]
    findings = lint_namespaces(plugins, MAX_UP_FRONT)
    for file in [each for each in namespaces if each.kind == "declared"]:
        from toolchat.devtools.lint.declared import lint_declared

        findings += await asyncio.to_thread(lint_declared, file.name, file.tools)
    notes = []
    if servers:
        from toolchat.devtools.lint.mcp import lint_servers

        if names:
            findings += await lint_servers(servers, workspace)
        else:
            notes = await lint_servers(servers, workspace)

    lines = [f"note: {note.summary}" for note in notes]
    # These are no findings: the tool works here, and may not be the user's to change.
    specs = [spec for namespace in namespaces for spec in namespace.tools]
    for spec in specs:
        lines += [f"note: {spec.name}: schema mended: {mend}" for mend in spec.schema_mends]
    if notes:
        lines.append(
            "If a server is yours, `toolchat tools lint NAME` fails on it and gives fixes."
        )
    return _Report(findings, lines, len(specs))


def _choose(namespaces: list[Namespace], names: Sequence[str]) -> list[Namespace]:
    known = [namespace.name for namespace in namespaces]
    for name in names:
        if name not in known and ("/" in name or name.endswith((".py", ".json"))):
            raise ConfigError(f"To lint a file or a folder, write: --tools {name}")
        if name not in known:
            raise ConfigError(
                f"No plugin or MCP server is named {name!r}. `toolchat tools list` shows them."
            )
    return [namespace for namespace in namespaces if not names or namespace.name in names]


def _print_report(report: _Report, workspace: "Workspace", *, as_json: bool) -> None:
    findings = pluralize(len(report.findings), "finding")
    total = f"{findings} in {pluralize(report.tool_count, 'tool')}."
    if as_json:
        print_json(workspace.mask(to_json(list(map(_to_object, report.findings)), indent=1)))
        print_error(workspace.mask("\n".join([*report.notes, total])))
    else:
        print_result(workspace.mask("\n".join([*map(str, report.findings), *report.notes, total])))


def _to_object(finding: "Finding") -> Json:
    return {
        "subject": finding.subject,
        "check": finding.fault.check,
        "problem": finding.fault.problem,
        "fix": finding.fault.fix,
        "file": finding.file,
        "line": finding.line,
    }
