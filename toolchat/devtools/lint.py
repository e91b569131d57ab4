"""The intern test: could a person use this tool from what the model is given?"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from toolchat.specs import LONGEST_NAME, ToolSpec
from toolchat.toolbox.lint_grammar import grammar_faults
from toolchat.toolbox.namespace import Namespace
from toolchat.wire.responses_request import RESERVED_NAMESPACES
from toolchat.wire.schemas import alternatives
from toolchat.wire.strict import strict_problem

Fault = tuple[str, str, str]
"""The check, the problem and the fix."""

_SAME_VERBS = [
    ("read", "open", "get", "fetch", "load", "show", "view", "retrieve"),
    ("find", "search", "lookup", "query"),
    ("delete", "remove", "erase", "drop", "rm"),
    ("create", "add", "new", "make"),
    ("update", "edit", "modify", "change", "set"),
    ("write", "save", "store", "put"),
    ("run", "execute", "exec"),
]
_OPPOSITES = [
    *(("on", "off"), ("enable", "disable"), ("enabled", "disabled"), ("include", "exclude"), ("show", "hide")),
    *(("asc", "desc"), ("ascending", "descending"), ("verbose", "quiet"), ("open", "closed"), ("allow", "deny")),
    *(("public", "private"), ("active", "inactive"), ("upper", "lower"), ("start", "stop"), ("with", "without")),
]
_VERB = {verb: group[0] for group in _SAME_VERBS for verb in group}
_POLE = {second: first for first, second in _OPPOSITES}
_EXAMPLE = re.compile(r"e\.g\.|for example|such as|example:|\"[^\"]+\"|`[^`]+`", re.IGNORECASE)


@dataclass(frozen=True)
class Finding:
    place: str
    subject: str
    check: str
    problem: str
    fix: str

    def __str__(self) -> str:
        return f"{self.place}: {self.subject}: {self.problem} [{self.check}]\n    fix: {self.fix}"


def lint(namespaces: list[Namespace], most_up_front: int) -> list[Finding]:
    findings = []
    for space in namespaces:
        findings += [Finding(f"{space.source}:1", space.name, *fault) for fault in _namespace_faults(space)]
        seen: dict[tuple[str, ...], str] = {}
        for spec in space.tools + space.broken:
            faults = list(_tool_faults(spec))
            meaning = tuple(sorted(_VERB.get(word, word) for word in _words(spec.member)))
            if (twin := seen.setdefault(meaning, spec.name)) != spec.name:
                faults.append(("look-alike", f"its name reads like {twin}", "merge the two, or name the difference"))
            findings += [Finding(f"{spec.file}:{spec.line}", spec.name, *fault) for fault in faults]
    up_front = {space.name: sum(not spec.defer for spec in space.tools) for space in namespaces}
    if sum(up_front.values()) > most_up_front:
        largest = max(namespaces, key=lambda space: up_front[space.name])
        problem = f"{sum(up_front.values())} tools are not deferred, and a turn starts with {most_up_front} at most"
        fix = "mark the rarely needed ones defer=True, or whole namespaces are deferred for you"
        findings.append(Finding(f"{largest.source}:1", largest.name, "too-many", problem, fix))
    return findings


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())


def _namespace_faults(space: Namespace) -> Iterator[Fault]:
    if space.error:
        yield "load", f"it does not load: {space.error}", "mend the error"
    elif not space.description:
        yield "purpose", "the namespace has no description", "start the file with a one-line docstring"
    if space.name in RESERVED_NAMESPACES:
        yield "reserved", "OpenAI reserves this name, so its tools are sent flat", "rename the file"


def _tool_faults(spec: ToolSpec) -> Iterator[Fault]:
    if set(_words(spec.description)) <= set(_words(spec.name)):
        yield ("purpose", "it does not say what it is for", "start the docstring with what it does and when to use it")
    if not spec.returns and not re.search(r"\breturns?\b", spec.description, re.IGNORECASE):
        yield "returns", "nothing says what comes back", "add a Returns: section that covers errors too"
    if len(spec.name) + 1 > LONGEST_NAME:
        yield "long-name", f"its flat name is over {LONGEST_NAME} characters, so it is sent cut", "shorten it"
    for shape in (spec.parameters, *spec.parameters.get("$defs", {}).values()):
        yield from _parameter_faults(spec, shape, "")
    if spec.grammar:
        yield from grammar_faults(spec.grammar["syntax"], spec.grammar["definition"])
    elif problem := strict_problem(spec.parameters):
        yield (
            "strict",
            f"strict mode refuses it: {problem}",
            "use a model with named, typed fields, or a list of them",
        )


def _parameter_faults(spec: ToolSpec, shape: dict[str, Any], prefix: str) -> Iterator[Fault]:
    flags: dict[tuple[str, ...], str] = {}
    for short_name, schema in shape.get("properties", {}).items():
        name, branches = prefix + short_name, list(alternatives(schema, {}))
        description = schema.get("description", "") if isinstance(schema, dict) else ""
        if not description:
            where = "with Field(description=...)" if prefix else "under Args: in the docstring"
            yield "parameter", f"{name} is not described", f"describe it {where}"
        elif not spec.grammar and any(map(_is_free_string, branches)) and not _has_example(schema):
            yield ("example", f"{name} is a free string with no example", 'add one to its description: e.g. "..."')
        if any(branch.get("type") == "boolean" for branch in branches):
            meaning = tuple(_POLE.get(word, word) for word in _words(short_name) if word not in ("no", "not"))
            if (other := flags.setdefault(meaning, name)) != name:
                yield ("booleans", f"{other} and {name} can contradict each other", "use one Literal or Enum parameter")
        for branch in branches:
            for inner in (branch, *alternatives(branch.get("items", {}), {})):
                yield from _parameter_faults(spec, inner, f"{name}.")


def _is_free_string(schema: dict[str, Any]) -> bool:
    return schema.get("type") == "string" and not schema.keys() & {"enum", "const", "pattern", "format"}


def _has_example(schema: dict[str, Any]) -> bool:
    return bool(_EXAMPLE.search(schema["description"]) or schema.get("examples") or schema.get("default"))
