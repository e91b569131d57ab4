"""Tells an MCP server's author what in its tools would trouble a model, a provider or a client."""

import asyncio
from collections.abc import Iterator, Sequence
from typing import Any

from toolchat.core.names import flat_name
from toolchat.core.tools import Json, Namespace, ToolSpec
from toolchat.devtools.lint.definitions import (
    MAX_QUOTED_CHARS,
    find_description_faults,
    find_size_faults,
    find_strict_faults,
    find_too_many,
    keep_letters,
    name_on_server,
)
from toolchat.devtools.lint.findings import Fault, Finding
from toolchat.devtools.lint.names import count_repeats, find_long_flat_name, find_refused_name
from toolchat.devtools.lint.schemas import (
    blame_input_schema,
    find_input_schema_problem,
    find_schema_problem,
)
from toolchat.engine.workspace import Workspace
from toolchat.sessions.output_faults import FaultyCall, find_faulty_calls
from toolchat.util.formatting import pluralize
from toolchat.util.text import one_line, to_json

_STRICT_FIX = "use objects with named, typed properties, or lists of them"

_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
_HINTS_BY_LETTERS = {hint.lower().removesuffix("hint"): hint for hint in _HINTS}
_PLACES_BY_MISTAKE = {
    "input_schema": "inputSchema",
    "parameters": "inputSchema",
    "output_schema": "outputSchema",
    **{hint: f"annotations.{hint}" for hint in _HINTS},
}


async def lint_servers(servers: Sequence[Namespace], workspace: Workspace) -> list[Finding]:
    """Check servers that have finished loading, and their recorded calls. No tool is run."""

    def lint() -> list[Finding]:
        specs = [spec for server in servers for spec in server.tools]
        digests = [spec.digest for spec in specs]
        calls = {}
        if digests:
            calls = find_faulty_calls(workspace.sessions.database, workspace.path, digests)
        return [finding for server in servers for finding in check_server(server, calls)]

    return await asyncio.to_thread(lint)


def check_server(server: Namespace, calls: dict[str, list[FaultyCall]]) -> Iterator[Finding]:
    """`calls` has the faulty calls of each definition, by its digest."""
    for fault in _find_server_faults(server):
        yield Finding("", 0, server.name, fault)
    for spec in server.tools:
        faults = [
            *_find_name_faults(spec),
            *find_description_faults(spec),
            *_find_field_faults(spec.listed or {}),
            *_find_input_schema_faults((spec.listed or {}).get("inputSchema")),
            *find_strict_faults(spec, _STRICT_FIX),
            *find_size_faults(spec),
            *_find_hint_faults((spec.listed or {}).get("annotations")),
            *_find_output_schema_faults(spec.output_schema),
            *_find_result_faults(calls.get(spec.digest, [])),
        ]
        for fault in faults:
            yield Finding("", 0, spec.name, fault)


def _find_server_faults(server: Namespace) -> Iterator[Fault]:
    if server.fault is not None:
        yield Fault(
            check="load",
            problem=f"it {server.fault.value}: {server.error}",
            fix="mend the error",
        )
    for name, count in count_repeats(map(name_on_server, server.tools)).items():
        yield Fault(
            check="name",
            problem=f"it lists {count} tools named {_quote(name)}, and can run only one",
            fix="give each its own name",
        )
    yield from find_too_many(server.tools, "merge some, or let users choose among groups of them")


def _find_name_faults(spec: ToolSpec) -> Iterator[Fault]:
    name = name_on_server(spec)
    problem = f"providers refuse the name {_quote(name)}, so it is sent as {flat_name(spec.name)}"
    yield from find_refused_name(name, problem)
    yield from find_long_flat_name(spec, fix="shorten it, or the server's name")


def _find_field_faults(listed: Json) -> Iterator[Fault]:
    for key, place in _PLACES_BY_MISTAKE.items():
        if listed.get(key) is not None and place not in listed:
            yield Fault(check="field", problem=f"clients ignore its {key}", fix=f"make it {place}")
    execution = listed.get("execution")
    if isinstance(execution, dict) and execution.get("taskSupport") == "required":
        yield Fault(
            check="task",
            problem="it runs only as a task, which toolchat does not ask for, so its calls fail",
            fix='make its execution.taskSupport "optional"',
        )


def _find_input_schema_faults(schema: Any) -> Iterator[Fault]:
    """Toolchat mends such a schema, while other clients may refuse the whole list for it."""
    problem = "it is missing" if schema is None else find_input_schema_problem(schema)
    if problem is not None:
        yield blame_input_schema("inputSchema", problem)


def _find_hint_faults(hints: Any) -> Iterator[Fault]:
    if not isinstance(hints, dict):
        return
    if hints.get("readOnlyHint") is True and hints.get("destructiveHint") is True:
        yield Fault(
            check="hints",
            problem="it is hinted to be both read-only and destructive",
            fix="set one of readOnlyHint and destructiveHint to false",
        )
    for key, value in hints.items():
        hint = _HINTS_BY_LETTERS.get(keep_letters(key).removesuffix("hint"))
        if hint is None or value is None:
            continue
        if hint not in hints or (key == hint and not isinstance(value, bool)):
            yield Fault(
                check="hints",
                problem=f"{_quote(key)}: {_quote(value)} is no hint that the protocol knows",
                fix=f"write {hint}, with true or false",
            )


def _find_output_schema_faults(schema: Any) -> Iterator[Fault]:
    if schema is None:
        return
    problem = find_schema_problem(schema)
    if problem is not None:
        yield Fault(
            check="output-schema",
            problem=f"its outputSchema is invalid: {problem}",
            fix="mend it, or leave it out",
        )
    elif schema.get("type") != "object":
        yield Fault(
            check="output-schema",
            problem='its outputSchema lacks the type "object", which MCP before 2026-07-28 needs',
            fix="put the value in an object, if older clients are to list the server's tools",
        )


def _find_result_faults(calls: list[FaultyCall]) -> Iterator[Fault]:
    if not calls:
        return
    latest = calls[-1]
    yield Fault(
        check="output",
        problem=(
            f"{pluralize(len(calls), 'recorded call')} had a faulty result, last call "
            f"{latest.number} of session {latest.session}: {latest.fault}"
        ),
        fix="mend the result and make the same call again, or mend the tool's definition",
    )


def _quote(value: object) -> str:
    return one_line(to_json(value), MAX_QUOTED_CHARS)
