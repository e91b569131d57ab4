"""Lints the tools that a request carries, from a file or from a stored session."""

import asyncio
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from toolchat.core import events as ev
from toolchat.core.errors import ConfigError
from toolchat.core.tools import Json
from toolchat.devtools.lint.declared import lint_declared
from toolchat.devtools.lint.findings import Fault, Finding
from toolchat.dialects import DIALECTS
from toolchat.dialects.base import Dialect
from toolchat.dialects.foreign.declarations import (
    DeclarationError,
    is_provider_tool,
    read_declaration,
)
from toolchat.engine.request_loading import load_request_file
from toolchat.engine.workspace import Workspace
from toolchat.sessions.trace import Trace
from toolchat.toolsets.declared.toolset import prepare_tool

_SUBJECT = "the request"


@dataclass(frozen=True)
class RequestReport:
    findings: list[Finding]
    tool_count: int


async def lint_request_file(path: Path, workspace: Workspace) -> RequestReport:
    def lint() -> RequestReport:
        file = load_request_file(path, workspace.settings.options.api)
        return _lint_body(file.dialect, file.body)

    return await asyncio.to_thread(lint)


async def lint_session(prefix: str, workspace: Workspace) -> RequestReport:
    """Check the tools of the session's latest request."""
    info = await workspace.sessions.find(prefix)
    trace = await workspace.sessions.read_trace(info.id, streams=False)

    def lint() -> RequestReport:
        api, text = _find_latest_request(trace)
        try:
            dialect = DIALECTS[api].native
            body = json.loads(text)
        except (KeyError, ValueError, RecursionError):  # An import can have anything here.
            raise ConfigError("This session's latest request cannot be read.") from None
        return _lint_body(dialect, body)

    return await asyncio.to_thread(lint)


def _find_latest_request(trace: Trace) -> tuple[str, str]:
    for _, event in reversed(trace.records):
        if isinstance(event, ev.RequestLoaded):
            return event.api, event.body
        if isinstance(event, ev.RequestSent):
            return event.api, trace.body(trace.requests[-1])
    raise ConfigError("This session has no request, so it has no tools to lint.")


def _lint_body(dialect: Dialect, body: Json) -> RequestReport:
    tools = [prepare_tool(spec) for spec in dialect.read_request(body).tools]
    findings = [Finding("", 0, _SUBJECT, fault) for fault in _find_entry_faults(dialect, body)]
    return RequestReport(findings + lint_declared(_SUBJECT, tools), len(tools))


def _find_entry_faults(dialect: Dialect, body: Json) -> Iterator[Fault]:
    """Reading a request passes over these entries in silence."""
    for number, (_, entry) in enumerate(dialect.read_tools(body), start=1):
        if is_provider_tool(entry):
            continue
        try:
            declaration = read_declaration(entry).declaration
        except DeclarationError as error:
            yield Fault(check="load", problem=f"tool {number}: {error}", fix="mend its definition")
            continue
        if declaration and (declaration.form != dialect.name or declaration.content is not entry):
            yield Fault(
                check="form",
                problem=f"tool {number} is not in the form of {dialect.summary}",
                fix=f"convert it: toolchat tools export --format {dialect.name} --tools FILE.json",
            )
