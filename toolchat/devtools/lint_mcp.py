"""Tells an MCP server's author what in its tools would trouble a model, a provider or a client."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import validator_for

from toolchat.core.names import MAX_NAME_CHARS, flat_name
from toolchat.core.tools import Json, Namespace, ToolSpec
from toolchat.devtools.lint_fault import Fault, Finding
from toolchat.dialects.schemas import alternatives
from toolchat.dialects.strict import strict_problem
from toolchat.engine.selection import MAX_IN_A_REQUEST
from toolchat.engine.workspace import Workspace
from toolchat.sessions.output_faults import FaultyCall, find_faulty_calls
from toolchat.toolsets.schemas import UnusableSchemaError, translate_schema
from toolchat.util.formatting import pluralize
from toolchat.util.text import estimate_tokens, one_line, to_json

MAX_TOOL_TOKENS = 2000
_MAX_QUOTED_CHARS = 200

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
            *_find_strict_faults(spec),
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
    for name, count in Counter(map(_name_on_server, server.tools)).items():
        if count > 1:
            yield Fault(
                check="name",
                problem=f"it lists {count} tools named {_quote(name)}, and can run only one",
                fix="give each its own name",
            )
    if len(server.tools) > MAX_IN_A_REQUEST:
        yield Fault(
            check="too-many",
            problem=f"it has over {MAX_IN_A_REQUEST} tools, more than some providers take",
            fix="merge some, or let users choose among groups of them",
        )


def _name_on_server(spec: ToolSpec) -> str:
    return str((spec.listed or {}).get("name", spec.short_name))


def _find_name_faults(spec: ToolSpec) -> Iterator[Fault]:
    name = _name_on_server(spec)
    sent = flat_name(spec.name)
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        yield Fault(
            check="name",
            problem=f"providers refuse the name {_quote(name)}, so it is sent as {sent}",
            fix="use only ASCII letters, digits, _ and -",
        )
    # In the flat name, two underscores stand for the dot.
    if len(spec.name) + 1 > MAX_NAME_CHARS:
        yield Fault(
            check="long-name",
            problem=f"its flat name is over {MAX_NAME_CHARS} characters, so it is sent as {sent}",
            fix="shorten it, or the server's name",
        )


def find_description_faults(spec: ToolSpec) -> Iterator[Fault]:
    if _keep_letters(spec.description) in ("", _keep_letters(_name_on_server(spec))):
        yield Fault(
            check="purpose",
            problem="it does not say what it is for",
            fix="describe what it does and when to use it, in more words than its name",
        )

    undescribed = [
        name
        for name, schema in spec.parameters.get("properties", {}).items()
        if not _is_described(schema, spec.parameters) and not _mentions(spec.description, name)
    ]
    if undescribed:
        yield Fault(
            check="parameter",
            problem=f"nothing describes {one_line(', '.join(undescribed), _MAX_QUOTED_CHARS)}",
            fix="give each property a description in the schema",
        )


def _is_described(schema: Json, root: Json) -> bool:
    """The words may be on a definition, a member of a union, or a list's items."""
    branches = [schema, *alternatives(schema, root)]
    items = [item for each in branches for item in alternatives(each.get("items", {}), root)]
    return any(each.get("description") or each.get("properties") for each in branches + items)


def _mentions(description: str, name: str) -> bool:
    """Some libraries leave a docstring's section on the arguments in the description."""
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", description, re.ASCII) is not None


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
    problem = "it is missing" if schema is None else find_schema_problem(schema)
    if problem is None and schema.get("type") != "object":
        problem = 'it lacks the type "object"'
    if problem is not None:
        yield Fault(
            check="input-schema",
            problem=f"its inputSchema is invalid: {problem}",
            fix='write {"type": "object", "properties": {...}}, in valid JSON Schema',
        )


def _find_strict_faults(spec: ToolSpec) -> Iterator[Fault]:
    problem = strict_problem(spec.parameters)
    if problem is not None:
        yield Fault(
            check="strict",
            problem=f"strict mode refuses it: {problem}",
            fix="use objects with named, typed properties, or lists of them",
        )


def find_size_faults(spec: ToolSpec) -> Iterator[Fault]:
    tokens = estimate_tokens(spec.description + to_json(spec.parameters))
    if tokens > MAX_TOOL_TOKENS:
        yield Fault(
            check="size",
            problem=f"it adds about {tokens:,} tokens to each request that has it",
            fix=f"keep it under {MAX_TOOL_TOKENS:,}: split it, or move details into a resource",
        )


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
        hint = _HINTS_BY_LETTERS.get(_keep_letters(key).removesuffix("hint"))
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


def find_schema_problem(schema: Any) -> str | None:
    try:
        _, unfollowed = translate_schema(schema)
    except UnusableSchemaError as error:
        return str(error)
    try:
        draft = validator_for({"$schema": str(schema.get("$schema"))}, Draft202012Validator)
        # Formats are not checked, since Python reads fewer patterns than JSON Schema allows.
        draft.check_schema(schema, format_checker=None)  # type: ignore[call-arg]
    except SchemaError as error:
        return f"{error.json_path}: {one_line(error.message, _MAX_QUOTED_CHARS)}"
    except ValueError:
        return "its $schema is no address"
    return next(iter(unfollowed), None)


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


def _keep_letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _quote(value: object) -> str:
    return one_line(to_json(value), _MAX_QUOTED_CHARS)
