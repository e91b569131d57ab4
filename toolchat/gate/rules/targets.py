"""The things that a call touches, each of which an allow rule has to cover."""

import glob
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from toolchat.core.toolset import ValidatedCall
from toolchat.gate.rules.shell import parse_script
from toolchat.gate.rules.url import host_of


@dataclass(frozen=True)
class Target:
    kind: Literal["path", "command", "url", "value"]
    text: str | None
    """The text is None if no pattern can vouch for the target, but only a rule without one."""


def find_targets(call: ValidatedCall, workspace: Path) -> list[Target]:
    """List what a call touches. There is always at least one target."""
    targets = []
    for path in call.resources.paths:
        targets.append(Target("path", Path(path).relative_to(workspace).as_posix()))
    for text in call.resources.commands:
        targets += _command_targets(text)
    for url in call.resources.urls:
        targets.append(Target("url", url if host_of(url) else None))
    return targets or [_value_target(call)]


def _command_targets(text: str) -> list[Target]:
    script = parse_script(text)
    if not script.is_plain:
        return [Target("command", None)]
    return [Target("command", command) for command in script.commands]


def _value_target(call: ValidatedCall) -> Target:
    """With no typed parameter, a pattern can only mean the call's one argument."""
    if len(call.arguments) != 1:
        return Target("value", None)
    (argument,) = call.arguments.values()
    return Target("value", str(argument) or None)


def suggest_rules(tool: str, targets: list[Target]) -> tuple[str, ...]:
    """Write the rules that allow these targets, and as little else as a rule can.

    There are none if a path, command or address is such that no pattern can vouch for it.
    """
    rules = []
    for target in targets:
        if target.kind == "value":
            return (tool,)
        text = target.text
        if text is not None and target.kind == "url":
            text = host_of(text)
        if text is None:
            return ()
        rules.append(f"{tool}({glob.escape(text)})")
    return tuple(dict.fromkeys(rules))
