"""Applies rules to a whole call."""

import glob
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from toolchat.core.approval import Rule
from toolchat.core.names import dotted_name
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ValidatedCall
from toolchat.gate.rules import command, path, url, value
from toolchat.gate.rules.path import Roots
from toolchat.gate.rules.targets import TYPED_NAMESPACES, Target, list_contents
from toolchat.sdk.paths import PathFilter

# No wildcard allows this tool, but only its own name.
UNCONFINED_SHELL = "shell.unconfined"

# A path that is denied to this tool reaches the model by no other road.
FILE_READER = "fs.read"


def names_tool(rule: Rule, tool: str) -> bool:
    """Tell whether a rule names a plugin's or server's tool or its namespace, in any case."""
    return _matches(rule.tools, tool)


def names_spec(rule: Rule, spec: ToolSpec) -> bool:
    """Tell whether a rule names any kind of tool. To a declared one, `a__b` is not `a.b`."""
    if spec.declaration is None:
        return names_tool(rule, spec.name)
    return any(_matches(rule.written_tools, name) for name in (spec.name, spec.sent_name))


def may_name_spec(rule: Rule, spec: ToolSpec) -> bool:
    """A deny rule covers a declared tool in whichever spelling its writer may have meant."""
    if names_spec(rule, spec):
        return True
    if spec.declaration is None:
        return False
    spellings = (dotted_name(spec.sent_name), spec.sent_name.replace("__", "."), spec.short_name)
    patterns = (rule.tools, rule.written_tools, rule.written_tools.replace("__", "."))
    return any(_matches(pattern, name) for pattern in patterns for name in spellings)


def _matches(pattern: str, tool: str) -> bool:
    pattern = pattern.lower()
    tool = tool.lower()
    return fnmatchcase(tool, pattern) or tool.startswith(f"{pattern}.")


def allow_rules_for(spec: ToolSpec, allow: Sequence[Rule]) -> list[Rule]:
    if spec.name == UNCONFINED_SHELL:
        return [rule for rule in allow if rule.tools == spec.name]
    return [rule for rule in allow if names_spec(rule, spec)]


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


def are_commands_spelled_out(targets: Sequence[Target], rules: Sequence[Rule]) -> bool:
    """Tell whether the allow rules name each of a call's commands, with no wildcard."""
    patterns = {rule.pattern for rule in rules}
    commands = [target.content for target in targets if target.kind == "command"]
    is_plain = all(target.kind != "opaque" for target in targets)
    return is_plain and all(glob.escape(each) in patterns for each in commands)


def is_for_sandbox(call: ValidatedCall) -> bool:
    return bool(call.resources.commands) and call.spec.name != UNCONFINED_SHELL


def denies(rule: Rule, call: ValidatedCall, roots: Roots) -> bool:
    pattern = rule.pattern
    if not may_name_spec(rule, call.spec):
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
    return path.matches_either_name(Path(real), written, filters, roots.workspace)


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
