"""Finds the rules that can never match, or that do not mean what they seem to."""

import os
import re
from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any, Literal

from toolchat.core.approval import Rule, RuleSource
from toolchat.core.tools import ToolSpec
from toolchat.gate.guards import has_protected_name
from toolchat.gate.rules import path, value
from toolchat.gate.rules.matching import allow_rules_for, may_name_spec, names_spec
from toolchat.gate.rules.path import Roots
from toolchat.gate.rules.shell import parse_script
from toolchat.gate.rules.spellings import find_unlisted_name, from_workspace_side
from toolchat.gate.rules.targets import TYPED_NAMESPACES
from toolchat.gate.rules.url import UrlPattern
from toolchat.sdk.paths import is_secret

Side = Literal["allow", "deny"]

# Each regex finds a habit from another syntax. Beside it is what to tell its writer.
_QUOTED = (r"""\A(["'])[^"']*\1\Z""", "the quotes are taken as part of the text; leave them out")
_ANCHORED = (r"\A\^|\$\Z|\\\.", "a pattern is no regular expression; its wildcards are * and ?")
_BRACES = (r"\{[^{}]*,[^{}]*\}", "braces are not expanded; write one rule for each choice")
_LIST = (r",(?!\])|\|(?!\])", "a rule has one pattern; write one rule for each")
_HABITS = {
    "path": (
        _QUOTED,
        _ANCHORED,
        _BRACES,
        _LIST,
        (r"\A\$\{?[A-Z_]+|\A%\w+%", "variables are not expanded; start with ~ or /"),
        (r"\A!", "a pattern cannot be negated; deny wins over allow"),
        (r"\A[A-Za-z]:[/\\]", "write a drive as WSL mounts it, such as /mnt/c/ for C:"),
        (r"\\", "separate folders with /, and not with a backslash"),
        (r"(?<!\[)\[(?![*?\[\s]\])", "[ is an ordinary character in a path; write [[] to mean it"),
    ),
    "command": (
        _QUOTED,
        (r"\A[\w *-]+(\w\|\w|, )[\w *,|-]+\Z", _LIST[1]),
        (r"\w:\*\Z", "the colon is taken as part of the command; write a space before the *"),
        (r"\A\^|\A[\w -]+\.\*\Z", _ANCHORED[1]),
    ),
    "url": (
        _QUOTED,
        _ANCHORED,
        _BRACES,
        _LIST,
        (r"\A[\d.]+/\d{1,2}\Z", "the / starts a path; write a range of addresses like 10.*"),
        (r"\A\.", "no host starts with a dot; write * before it"),
        (
            r"\A\*\.(exe|dmg|iso|msi|pdf|tar|t?gz|jpe?g|png|json|html?)\Z",
            "with no / it is for a host; write */ before it for a file on any host",
        ),
    ),
    "value": (
        _QUOTED,
        _ANCHORED,
        _BRACES,
        _LIST,
        (r"\A@[\w-]+\.", "a pattern is for a whole value; write * before the @"),
        (r"\A\w*\s*[<>]=?\s*-?\d", "a pattern cannot compare numbers"),
    ),
}
_FOLDER_TOOLS = ("fs.list", "fs.search", "fs.delete")


def review_rule(
    side: Side,
    rule: Rule,
    tools: Sequence[ToolSpec],
    roots: Roots,
    unready: Sequence[str] = (),
) -> str | None:
    """Return a warning that names the rule, if it needs one. This blocks on the disk."""
    if rule.source is RuleSource.BROKEN_PROJECT_CONFIG:
        return None
    namespace_glob = rule.tools.lower().partition(".")[0]
    if any(fnmatchcase(name.lower(), namespace_glob) for name in unready):
        return None
    problem = _find_problem(side, rule, tools, roots)
    if problem is None:
        return None
    return f"Check the {side} rule {rule} ({rule.source}): {problem}."


def _find_problem(side: Side, rule: Rule, tools: Sequence[ToolSpec], roots: Roots) -> str | None:
    names = names_spec if side == "allow" else may_name_spec
    named = [spec for spec in tools if names(rule, spec)]
    if side == "allow" and named:
        named = [spec for spec in named if allow_rules_for(spec, [rule])]
        if not named:
            return "this tool is allowed only by its exact name"
    if not named:
        return _describe_unknown_tool(rule, tools)
    if side == "allow" and (problem := _find_double_meaning(rule, named)):
        return problem
    if rule.pattern is None:
        return None
    if not rule.pattern:
        return "its pattern is blank"

    # It is enough that the pattern makes sense for one kind of parameter of one tool.
    problems = []
    for spec in named:
        for kind in _list_kinds(side, spec):
            problems.append(_check_pattern(side, rule, spec, kind, roots))
    if None in problems:
        return None
    return problems[0]


def _find_double_meaning(rule: Rule, named: Sequence[ToolSpec]) -> str | None:
    """A program's `shell` has the name of a whole namespace of ours. A grant tells them apart."""
    is_declared = any(spec.declaration and spec.name == rule.tools for spec in named)
    others = [spec.name for spec in named if spec.namespace == rule.tools]
    if not is_declared or not others or rule.source.is_grant:
        return None
    return f"besides the declared tool, it allows the namespace of that name, with {others[0]}"


def _describe_unknown_tool(rule: Rule, tools: Sequence[ToolSpec]) -> str:
    names = [spec.name for spec in tools if spec.short_name == rule.tools]
    if not names:
        spellings = {spec.name for spec in tools}
        namespaces = {spec.namespace for spec in tools if spec.namespace}
        spellings |= {namespace + suffix for namespace in namespaces for suffix in ("", ".*")}
        names = get_close_matches(rule.tools, sorted(spellings), 1, cutoff=0.7)
    problem = "it names no tool that is loaded, so it does nothing"
    if names:
        return f"{problem}. The nearest name is {names[0]}"
    return problem


def _list_kinds(side: Side, spec: ToolSpec) -> list[str]:
    kinds = ["path" if kind == "entry" else kind for kind in spec.resource_kinds]
    if not kinds or (side == "deny" and spec.namespace not in TYPED_NAMESPACES):
        return [*kinds, "value"]
    return list(kinds)


def _check_pattern(side: Side, rule: Rule, spec: ToolSpec, kind: str, roots: Roots) -> str | None:
    pattern = rule.pattern or ""
    for regex, advice in _HABITS[kind]:
        if re.search(regex, pattern):
            return advice
    for name in spec.parameters.get("properties", ()):
        if re.match(rf"{re.escape(name)}\s*(=|:(?!//))", pattern):
            return f"a pattern is matched against values, so leave out the name {name}"

    if kind == "path":
        return _check_path(side, rule, spec, roots)
    if kind == "command":
        return _check_command(side, pattern)
    if kind == "url":
        return _check_url(side, pattern)
    return _check_value(side, pattern, spec, roots)


def _check_path(side: Side, rule: Rule, spec: ToolSpec, roots: Roots) -> str | None:
    pattern = rule.pattern or ""
    start, rest = path.split_literal_start(path.normalize(pattern, roots))
    place = roots.workspace / start
    if side == "deny" and start.is_absolute():
        place = from_workspace_side(path.follow_links(place), roots.workspace)
    if not place.is_relative_to(roots.workspace):
        # The user's own config is for every workspace.
        is_for_another = rule.source is RuleSource.USER_CONFIG and os.path.lexists(place)
        if is_for_another or roots.workspace.is_relative_to(place):
            return None
        return f"{place} is outside the workspace. Leave out the first / for a path inside it"
    alias = find_unlisted_name(place, roots.workspace)
    if alias is not None:
        return f"{alias} is a second name; write the one that its folder lists"
    if side == "deny":
        return None

    is_guarded = is_secret(pattern.replace("*", ""))
    if spec.effect != "read":
        is_guarded = is_guarded or has_protected_name([start])
    if rest and is_guarded:
        return "a secret or protected file still asks, unless a rule has its exact path"
    real = path.follow_links(place)
    if real != place and "entry" not in spec.resource_kinds:
        return f"{start} leads through a link, and a call is judged by where it leads: {real}"
    is_folder = os.path.isdir(place)  # noqa: PTH112 (Path.is_dir raises for a long name.)
    is_for_files = spec.namespace == "fs" and spec.name not in _FOLDER_TOOLS
    if is_folder and is_for_files and not rest and not pattern.endswith("/"):
        return f"it covers the folder but none of its files; write {pattern}/**"
    return None


def _check_command(side: Side, pattern: str) -> str | None:
    if side == "deny":
        return None
    script = parse_script(re.sub(r"\[.\]|[*?\[\]]", "x", pattern))
    if not script.is_plain:
        return "no pattern allows a redirect, a variable, a substitution or control flow"
    if len(script.commands) > 1:
        return "each part of a chain is judged alone; write one rule for each"
    if re.search(r"\s\s", pattern) and not re.search("['\"]", pattern):
        return "a command is matched with single spaces between its words"
    return None


def _check_url(side: Side, pattern: str) -> str | None:
    parsed = UrlPattern.parse(pattern)
    if side == "deny" and pattern.startswith("*") and pattern.endswith("*"):
        return None
    if parsed is None or (side == "allow" and not parsed.host):
        return "write a host, such as *.example.com, or an address, such as example.com/docs/*"
    if side == "allow" and re.search(r"[a-z]\*\Z", parsed.host):
        return "it allows any host whose name starts so; put : or / before the last *"
    if side == "allow" and parsed.scheme and not parsed.path and not parsed.is_open_ended:
        return "it covers the front page alone; end it in /* for the whole site, or else in /"
    return None


def _check_value(side: Side, pattern: str, spec: ToolSpec, roots: Roots) -> str | None:
    properties = spec.parameters.get("properties", {})
    if not properties and not spec.parameters.get("additionalProperties"):
        return f"{spec.name} has no arguments for the pattern to match"
    required = spec.parameters.get("required", ())
    if side == "allow" and len(required) > 1:
        return f"a pattern allows a call with one argument, but {spec.name} needs {len(required)}"

    if pattern in properties:
        return f"a pattern is matched against values, and {pattern} is a parameter's name"

    choices = _list_choices(properties)
    if choices is None or value.denies(pattern, choices, roots):
        return None
    return f"it matches no value that {spec.name} takes: {', '.join(map(str, choices))}"


def _list_choices(properties: dict[str, Any]) -> list[Any] | None:
    """List every value that the parameters can have, or return None if one of them is free."""
    choices = []
    for schema in properties.values():
        if not isinstance(schema, dict):
            return None
        if schema.get("type") == "boolean":
            choices += [True, False]
        elif isinstance(schema.get("enum"), list):
            choices += schema["enum"]
        else:
            return None
    return choices or None
