"""Applies rules to a whole call."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from toolchat.core.approval import Rule
from toolchat.core.toolset import ValidatedCall
from toolchat.gate.rules import command, path, url, value
from toolchat.gate.rules.targets import Target
from toolchat.sdk.paths import PathFilter

NEVER_ALLOWED_BY_WILDCARD = {"shell.unconfined"}


def names_tool(rule: Rule, tool: str) -> bool:
    """Tell whether a rule names the tool or its namespace, in any letter case."""
    pattern = rule.tools.lower()
    tool = tool.lower()
    return fnmatchcase(tool, pattern) or tool.startswith(f"{pattern}.")


def allow_rules_for(tool: str, allow: Sequence[Rule]) -> list[Rule]:
    if tool in NEVER_ALLOWED_BY_WILDCARD:
        return [rule for rule in allow if rule.tools == tool]
    return [rule for rule in allow if names_tool(rule, tool)]


def find_covering_rules(
    rules: Sequence[Rule],
    targets: Sequence[Target],
    workspace: Path,
) -> list[Rule]:
    """Find allow rules that cover every target between them, or else return an empty list."""
    covering = []
    for target in targets:
        matching = [rule for rule in rules if _covers(rule, target, workspace)]
        if not matching:
            return []
        covering.append(matching[0])
    return list(dict.fromkeys(covering))


def _covers(rule: Rule, target: Target, workspace: Path) -> bool:
    if rule.pattern is None:
        return True
    if target.text is None:
        return False
    match target.kind:
        case "path":
            return path.allows(rule.pattern, target.text, workspace)
        case "command":
            return command.allows(rule.pattern, target.text)
        case "url":
            return url.allows(rule.pattern, target.text)
        case "value":
            return value.allows(rule.pattern, target.text)


def is_spelled_out(relative_path: str, rules: Sequence[Rule]) -> bool:
    """Tell whether one of the allow rules names this very file, with no wildcard."""
    patterns = [rule.pattern for rule in rules if rule.pattern is not None]
    return any(path.spells_out(pattern, relative_path) for pattern in patterns)


def denies(rule: Rule, call: ValidatedCall, workspace: Path) -> bool:
    if not names_tool(rule, call.spec.name):
        return False
    pattern = rule.pattern
    if pattern is None:
        return True

    resources = call.resources
    if not (resources.paths or resources.commands or resources.urls):
        return any(value.denies(pattern, str(each)) for each in call.arguments.values())
    return (
        any(path.denies(pattern, Path(each), workspace) for each in resources.paths)
        or any(command.denies(pattern, each) for each in resources.commands)
        or any(url.denies(pattern, each) for each in resources.urls)
    )


def denied_paths(tool: str, deny: Sequence[Rule]) -> list[PathFilter]:
    """List what a tool that walks folders must skip. What may not be read may not be searched."""
    filters = []
    for rule in deny:
        applies = names_tool(rule, tool) or names_tool(rule, "fs.read")
        if applies and rule.pattern:
            filters.append(path.compile_denial(rule.pattern))
    return filters
