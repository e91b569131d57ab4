"""Asks of each tool whether a person could use it from what the model is given."""

import re
from collections.abc import Iterator, Sequence

from toolchat.core.names import MAX_NAME_CHARS
from toolchat.core.tools import Json, Namespace, ToolSpec
from toolchat.devtools.lint_fault import Fault, Finding
from toolchat.devtools.lint_grammar import find_grammar_faults
from toolchat.dialects import RESERVED_NAMESPACES
from toolchat.dialects.schemas import alternatives
from toolchat.dialects.strict import strict_problem

_SYNONYMS = [
    ("read", "open", "get", "fetch", "load", "show", "view", "retrieve"),
    ("find", "search", "lookup", "query"),
    ("delete", "remove", "erase", "drop", "rm"),
    ("create", "add", "new", "make"),
    ("update", "edit", "modify", "change", "set"),
    ("write", "save", "store", "put"),
    ("run", "execute", "exec"),
]
_OPPOSITES = [
    ("on", "off"),
    ("enable", "disable"),
    ("enabled", "disabled"),
    ("include", "exclude"),
    ("show", "hide"),
    ("asc", "desc"),
    ("ascending", "descending"),
    ("verbose", "quiet"),
    ("open", "closed"),
    ("allow", "deny"),
    ("public", "private"),
    ("active", "inactive"),
    ("upper", "lower"),
    ("start", "stop"),
    ("with", "without"),
]
_NEGATIONS = ("no", "not")

_EXAMPLE = re.compile(r'e\.g\.|for example|such as|example:|"[^"]+"|`[^`]+`', re.IGNORECASE)
_RETURNS = re.compile(r"\breturns?\b", re.IGNORECASE)

# A string that has one of these keywords needs no example.
_CONSTRAINTS = ("enum", "const", "pattern", "format")

# The words of a name, with each one swapped for the first of its group.
Meaning = tuple[str, ...]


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


def find_look_alikes(specs: Sequence[ToolSpec]) -> dict[str, Fault]:
    """Give the fault of each tool whose name reads like an earlier one's, under that name."""
    faults = {}
    first_names: dict[Meaning, str] = {}
    for spec in specs:
        meaning = _meaning_of_tool(spec.name if spec.declaration else spec.short_name)
        first_name = first_names.setdefault(meaning or (spec.name,), spec.name)
        if first_name != spec.name:
            faults[spec.name] = Fault(
                check="look-alike",
                problem=f"its name reads like {first_name}",
                fix="merge the two, or name the difference",
            )
    return faults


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
    only_repeats_name = set(_split_words(spec.description)) <= set(_split_words(spec.name))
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
    # In the flat name, two underscores stand for the dot.
    if len(spec.name) + 1 > MAX_NAME_CHARS:
        yield Fault(
            check="long-name",
            problem=f"its flat name is over {MAX_NAME_CHARS} characters, so it is sent cut",
            fix="shorten it",
        )

    definitions = spec.parameters.get("$defs", {})
    for schema in (spec.parameters, *definitions.values()):
        yield from _find_parameter_faults(schema, prefix="", has_grammar=spec.grammar is not None)

    if spec.grammar is not None:
        yield from find_grammar_faults(spec.grammar)
    else:
        yield from _find_strict_faults(spec.parameters)


def _find_strict_faults(parameters: Json) -> Iterator[Fault]:
    problem = strict_problem(parameters)
    if problem is not None:
        yield Fault(
            check="strict",
            problem=f"strict mode refuses it: {problem}",
            fix="use a model with named, typed fields, or a list of them",
        )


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
            first_flag = first_flags.setdefault(_meaning_of_flag(short_name), name)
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


def _meaning_of_tool(name: str) -> Meaning:
    """Give `read_file` and `fileOpen` the same meaning."""
    words = [_first_of_group(word, _SYNONYMS) for word in _split_words(name)]
    return tuple(sorted(words))


def _meaning_of_flag(name: str) -> Meaning:
    """Give a flag the same meaning as its opposite and its negation."""
    words = [word for word in _split_words(name) if word not in _NEGATIONS]
    return tuple(_first_of_group(word, _OPPOSITES) for word in words)


def _first_of_group(word: str, groups: Sequence[Sequence[str]]) -> str:
    for group in groups:
        if word in group:
            return group[0]
    return word


def _split_words(text: str) -> list[str]:
    """Split prose, snake_case or camelCase into words and numbers, in lower case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return re.findall(r"[a-z]+|\d+", spaced.lower())
