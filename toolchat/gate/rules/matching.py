"""Applies rules to a whole call."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from toolchat.core.approval import Rule
from toolchat.core.toolset import ValidatedCall
from toolchat.gate.rules import command, path, url, value
from toolchat.gate.rules.path import Roots
from toolchat.gate.rules.targets import Target, list_contents
from toolchat.sdk.paths import PathFilter

# No wildcard allows this tool, but only its own name.
UNCONFINED_SHELL = "shell.unconfined"

# A path that is denied to this tool reaches the model by no other road.
FILE_READER = "fs.read"

# In these shipped namespaces a pattern is for the path, command or address, and not for the rest.
TYPED_NAMESPACES = ("fs", "shell", "net")


def names_tool(rule: Rule, tool: str) -> bool:
    """Tell whether a rule names the tool or its namespace, in any letter case."""
    pattern = rule.tools.lower()
    tool = tool.lower()
    return fnmatchcase(tool, pattern) or tool.startswith(f"{pattern}.")


def allow_rules_for(tool: str, allow: Sequence[Rule]) -> list[Rule]:
    if tool == UNCONFINED_SHELL:
        return [rule for rule in allow if rule.tools == tool]
    return [rule for rule in allow if names_tool(rule, tool)]


def find_covering_rules(
    rules: Sequence[Rule],
    targets: Sequence[Target],
    roots: Roots,
) -> list[Rule]:
    """Find allow rules that cover every target between them, or else return an empty list."""
    covering = []
    for target in targets:
        matching = [rule for rule in rules if _covers(rule, target, roots)]
        if not matching:
            return []
        covering.append(matching[0])
    return list(dict.fromkeys(covering))


def _covers(rule: Rule, target: Target, roots: Roots) -> bool:
    if rule.pattern is None:
        return True
    match target.kind:
        case "path":
            return path.allows(rule.pattern, target.content, roots)
        case "command":
            return command.allows(rule.pattern, target.content)
        case "url":
            return url.allows(rule.pattern, target.content)
        case "value":
            return value.allows(rule.pattern, target.content)
        case "opaque":
            return False


def is_spelled_out(relative_path: str, rules: Sequence[Rule], roots: Roots) -> bool:
    """Tell whether one of the allow rules names this very file, with no wildcard."""
    patterns = [rule.pattern for rule in rules if rule.pattern is not None]
    return any(path.spells_out(pattern, relative_path, roots) for pattern in patterns)


def denies(rule: Rule, call: ValidatedCall, roots: Roots) -> bool:
    pattern = rule.pattern
    if not names_tool(rule, call.spec.name):
        is_other_road = call.spec.effect == "read" and names_tool(rule, FILE_READER)
        return is_other_road and pattern is not None and _denies_a_path(pattern, call, roots)
    if pattern is None:
        return True

    resources = call.resources
    if _denies_a_path(pattern, call, roots):
        return True
    if any(command.denies(pattern, each) for each in resources.commands):
        return True
    if any(url.denies(pattern, each) for each in resources.urls):
        return True
    if call.spec.namespace in TYPED_NAMESPACES and not resources.is_empty:
        return False
    return value.denies(pattern, _list_values(call), roots)


def _denies_a_path(pattern: str, call: ValidatedCall, roots: Roots) -> bool:
    filters = path.compile_denial(pattern, roots)
    return any(is_path_denied(each, call, filters, roots) for each in call.resources.paths)


def is_path_denied(real: str, call: ValidatedCall, filters: list[PathFilter], roots: Roots) -> bool:
    written = call.resources.aliases.get(real, real)
    return path.is_denied_by_either_name(Path(real), written, filters, roots.workspace)


def _list_values(call: ValidatedCall) -> list[Any]:
    """List every value as it will run, and as it was written."""
    written = list(call.arguments.values())
    # A pattern may also span a list or an object, as Python prints it.
    printed = [str(each) for each in written if isinstance(each, list | dict)]
    return list_contents(call, [*call.values.values(), *written]) + printed


def denied_paths(tool: str, deny: Sequence[Rule], roots: Roots) -> list[PathFilter]:
    """List what a tool that walks folders must skip. What may not be read may not be searched."""
    filters = []
    for rule in deny:
        applies = names_tool(rule, tool) or names_tool(rule, FILE_READER)
        if applies and rule.pattern:
            filters += path.compile_denial(rule.pattern, roots)
    return filters
