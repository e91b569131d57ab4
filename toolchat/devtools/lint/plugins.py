"""Asks of each tool whether a person could use it from what the model is given."""

import re
from collections.abc import Iterator, Sequence

from toolchat.core.tools import Json, Namespace, ToolSpec
from toolchat.devtools.lint.definitions import find_strict_faults
from toolchat.devtools.lint.findings import Fault, Finding
from toolchat.devtools.lint.grammar import find_grammar_faults
from toolchat.devtools.lint.names import (
    Meaning,
    find_long_flat_name,
    find_look_alikes,
    meaning_of_flag,
    split_words,
)
from toolchat.dialects import RESERVED_NAMESPACES
from toolchat.dialects.schemas.basics import alternatives

_EXAMPLE = re.compile(r'e\.g\.|for example|such as|example:|"[^"]+"|`[^`]+`', re.IGNORECASE)
_RETURNS = re.compile(r"\breturns?\b", re.IGNORECASE)

# A string that has one of these keywords needs no example.
_CONSTRAINTS = ("enum", "const", "pattern", "format")


def lint_namespaces(namespaces: Sequence[Namespace], max_up_front: int) -> list[Finding]:
    """Check plugins that have finished loading. A turn starts with `max_up_front` tools at most."""
    findings: list[Finding] = []
    for namespace in namespaces:
        findings += _check_namespace(namespace)
    findings += _check_tool_count(namespaces, max_up_front)
    return findings


def _check_namespace(namespace: Namespace) -> Iterator[Finding]:
    for fault in _find_namespace_faults(namespace):
        yield Finding(namespace.source, 1, namespace.name, fault)

    for skipped in namespace.skipped:
        fault = Fault(
            check="skipped",
            problem=f"it cannot be a tool: {skipped.reason}",
            fix="mend it, leave it out of --tools FILE.py:NAME, or start its name with _",
        )
        subject = f"{namespace.name}.{skipped.name}"
        yield Finding(skipped.file or namespace.source, skipped.line or 1, subject, fault)

    specs = namespace.tools + namespace.broken_tools
    look_alikes = find_look_alikes(specs)
    for spec in specs:
        faults = list(_find_tool_faults(spec))
        if spec.name in look_alikes:
            faults.append(look_alikes[spec.name])
        for fault in faults:
            yield Finding(spec.file, spec.line, spec.name, fault)


def _check_tool_count(namespaces: Sequence[Namespace], max_up_front: int) -> Iterator[Finding]:
    count = sum(_count_up_front(namespace) for namespace in namespaces)
    if count <= max_up_front:
        return
    fault = Fault(
        check="too-many",
        problem=f"{count} tools are not deferred, and a turn starts with {max_up_front} at most",
        fix="mark the rarely needed ones defer=True, or whole namespaces are deferred for you",
    )
    largest = max(namespaces, key=_count_up_front)
    yield Finding(largest.source, 1, largest.name, fault)


def _count_up_front(namespace: Namespace) -> int:
    return sum(not spec.defer for spec in namespace.tools)


def _find_namespace_faults(namespace: Namespace) -> Iterator[Fault]:
    # Each skipped tool is a finding of its own.
    if namespace.error and (namespace.broken_tools or not namespace.skipped):
        yield Fault(
            check="load",
            problem=f"it does not load: {namespace.error}",
            fix="mend the error",
        )
    elif not namespace.description:
        yield Fault(
            check="purpose",
            problem="the namespace has no description",
            fix="start the file with a one-line docstring",
        )
    if namespace.name in RESERVED_NAMESPACES:
        yield Fault(
            check="reserved",
            problem="OpenAI reserves this name, so its tools are sent flat",
            fix="rename the file",
        )


def _find_tool_faults(spec: ToolSpec) -> Iterator[Fault]:
    only_repeats_name = set(split_words(spec.description)) <= set(split_words(spec.name))
    if only_repeats_name:
        yield Fault(
            check="purpose",
            problem="it does not say what it is for",
            fix="start the docstring with what it does and when to use it",
        )
    if not spec.returns and not _RETURNS.search(spec.description):
        yield Fault(
            check="returns",
            problem="nothing says what comes back",
            fix="add a Returns: section that covers errors too",
        )
    yield from find_long_flat_name(spec, fix="shorten it")

    definitions = spec.parameters.get("$defs", {})
    for schema in (spec.parameters, *definitions.values()):
        yield from _find_parameter_faults(schema, prefix="", has_grammar=spec.grammar is not None)

    if spec.grammar is not None:
        yield from find_grammar_faults(spec.grammar)
    else:
        fix = "use a model with named, typed fields, or a list of them"
        yield from find_strict_faults(spec, fix)


def _find_parameter_faults(parent: Json, *, prefix: str, has_grammar: bool) -> Iterator[Fault]:
    """Check the properties of an object's schema, and those of the objects nested in it."""
    first_flags: dict[Meaning, str] = {}
    for short_name, schema in parent.get("properties", {}).items():
        name = prefix + short_name
        branches = _branches_of(schema)

        if not _is_described(schema):
            where = "with Field(description=...)" if prefix else "under Args: in the docstring"
            yield Fault(
                check="parameter",
                problem=f"{name} is not described",
                fix=f"describe it {where}",
            )
        elif not has_grammar and _lacks_example(schema):
            yield Fault(
                check="example",
                problem=f"{name} is a free string with no example",
                fix='add one to its description: e.g. "..."',
            )

        if any(branch.get("type") == "boolean" for branch in branches):
            first_flag = first_flags.setdefault(meaning_of_flag(short_name), name)
            if first_flag != name:
                yield Fault(
                    check="booleans",
                    problem=f"{first_flag} and {name} can contradict each other",
                    fix="use one Literal or Enum parameter",
                )

        for branch in branches:
            for nested in (branch, *_branches_of(branch.get("items", {}))):
                yield from _find_parameter_faults(
                    nested, prefix=f"{name}.", has_grammar=has_grammar
                )


def _branches_of(schema: object) -> list[Json]:
    # With no root, no reference is followed. Each definition is checked once, by itself.
    return list(alternatives(schema, {}))


def _is_described(schema: object) -> bool:
    return isinstance(schema, dict) and bool(schema.get("description"))


def _lacks_example(schema: Json) -> bool:
    if schema.get("examples") or schema.get("default") or _EXAMPLE.search(schema["description"]):
        return False
    return any(_is_free_string(branch) for branch in _branches_of(schema))


def _is_free_string(schema: Json) -> bool:
    is_constrained = any(keyword in schema for keyword in _CONSTRAINTS)
    return schema.get("type") == "string" and not is_constrained
