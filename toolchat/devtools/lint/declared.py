"""Finds what would trouble a model or a provider in definitions that are sent as written."""

from collections.abc import Iterator, Sequence

from toolchat.core.names import MAX_NAME_CHARS
from toolchat.core.tools import Json, ToolSpec
from toolchat.devtools.lint.definitions import (
    MAX_QUOTED_CHARS,
    find_description_faults,
    find_size_faults,
    find_too_many,
)
from toolchat.devtools.lint.findings import Fault, Finding
from toolchat.devtools.lint.grammar import find_grammar_faults
from toolchat.devtools.lint.names import count_repeats, find_look_alikes, find_refused_name
from toolchat.devtools.lint.schemas import blame_input_schema, find_input_schema_problem
from toolchat.dialects.foreign.declarations import find_schema, is_defined_by_provider
from toolchat.dialects.schemas.basics import list_types, map_subschemas
from toolchat.util.text import one_line

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")


def lint_declared(source: str, tools: Sequence[ToolSpec]) -> list[Finding]:
    """Check the tools of one file or request, as `prepare_tool` has returned them. This blocks."""
    findings = [Finding("", 0, source, fault) for fault in _find_list_faults(tools)]
    look_alikes = find_look_alikes(tools)
    for spec in tools:
        faults = [*_find_name_faults(spec), *find_size_faults(spec)]
        if spec.custom:
            faults += [each for each in find_description_faults(spec) if each.check == "purpose"]
        elif not is_defined_by_provider(spec):
            faults += [*find_description_faults(spec), *_find_schema_faults(spec)]
        faults += _find_grammar_faults(spec)
        if spec.name in look_alikes:
            faults.append(look_alikes[spec.name])
        findings += [Finding(spec.file, spec.line, spec.name, fault) for fault in faults]
    return findings


def _find_list_faults(tools: Sequence[ToolSpec]) -> Iterator[Fault]:
    for name, count in count_repeats(spec.name for spec in tools).items():
        problem = f"it has {count} tools named {name}"
        yield Fault(check="name", problem=problem, fix="give each its own name")
    yield from find_too_many(tools, "merge some, or send only those that a task needs")


def _find_name_faults(spec: ToolSpec) -> Iterator[Fault]:
    yield from find_refused_name(spec.short_name, "OpenAI and Anthropic refuse its name")
    if len(spec.short_name) > MAX_NAME_CHARS:
        yield Fault(
            check="long-name",
            problem=f"its name is over {MAX_NAME_CHARS} characters, which some providers refuse",
            fix="shorten it",
        )


def _find_grammar_faults(spec: ToolSpec) -> Iterator[Fault]:
    if spec.grammar is not None:
        yield from find_grammar_faults(spec.grammar)
    elif spec.custom:
        for mend in spec.schema_mends:
            yield Fault(check="grammar", problem=mend, fix="mend the grammar")


def _find_schema_faults(spec: ToolSpec) -> Iterator[Fault]:
    assert spec.declaration
    fields = spec.declaration.fields
    schema = find_schema(spec.declaration)
    if schema is None:
        for key in [key for key, value in fields.items() if _is_misplaced_schema(key, value)]:
            yield Fault(
                check="field",
                problem=f"its API ignores {key}, so it has no parameters",
                fix="use the key that this API has for the schema",
            )
        return

    # The APIs take an empty schema for one with no parameters.
    problem = None if schema == {} else find_input_schema_problem(schema)
    if problem is not None:
        yield blame_input_schema("schema", problem)
    elif fields.get("strict") is True:
        allows_optional = spec.declaration.form == "messages"
        yield from _find_strict_faults(schema, allows_optional=allows_optional)


def _is_misplaced_schema(key: str, value: object) -> bool:
    has_properties = isinstance(value, dict) and "properties" in value
    return (key in _SCHEMA_KEYS and bool(value)) or (has_properties and "output" not in key.lower())


def _find_strict_faults(schema: Json, *, allows_optional: bool) -> Iterator[Fault]:
    objects = _list_objects(schema)
    if any(each.get("additionalProperties") is not False for each in objects):
        yield Fault(
            check="strict",
            problem="it is marked strict, but an object in its schema is open",
            fix='give each object "additionalProperties": false',
        )
    optional = [
        name
        for each in objects
        for name in each.get("properties", ())
        if name not in each.get("required", ())
    ]
    if optional and not allows_optional:
        names = one_line(", ".join(optional), MAX_QUOTED_CHARS)
        yield Fault(
            check="strict",
            problem=f"it is marked strict, but does not require {names}",
            fix="require every property, and let an optional one be null",
        )


def _list_objects(schema: Json) -> list[Json]:
    objects = []

    def visit(each: Json) -> Json:
        if "object" in list_types(each):
            objects.append(each)
        return map_subschemas(each, visit)

    visit(schema)
    return objects
