"""The things that a call touches, each of which an allow rule has to cover."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from toolchat.core.toolset import ValidatedCall
from toolchat.gate.rules import path
from toolchat.gate.rules.address import parse_address
from toolchat.gate.rules.shell import parse_script
from toolchat.sdk.json_data import list_keys, list_leaves

# In these shipped namespaces a pattern is for the path, command or address, and not for the rest.
TYPED_NAMESPACES = ("fs", "shell", "net")


@dataclass(frozen=True)
class Target:
    kind: Literal["path", "command", "url", "value", "opaque"]
    """No pattern can vouch for an opaque target, but only a rule without one."""
    content: Any = None


def find_targets(call: ValidatedCall, workspace: Path) -> list[Target]:
    """List what a call touches. There is always at least one target."""
    targets = []
    for each in call.resources.paths:
        targets.append(Target("path", Path(each).relative_to(workspace).as_posix()))
    for text in call.resources.commands:
        targets += _command_targets(text)
    targets += [Target("url", url) for url in call.resources.urls]
    return targets or _value_targets(call)


def _command_targets(text: str) -> list[Target]:
    script = parse_script(text)
    if not script.is_plain:
        return [Target("opaque")]
    return [Target("command", command) for command in script.commands]


def _value_targets(call: ValidatedCall) -> list[Target]:
    """With no typed parameter, a pattern is for the one argument that is not at its default."""
    chosen = call.chosen_values
    if not chosen and call.values:
        # All are at their defaults. It is then for the only one written, or else for the first.
        written = [name for name in call.values if name in call.arguments]
        name = written[0] if len(written) == 1 else next(iter(call.values))
        chosen = {name: call.values[name]}
    if len(chosen) != 1:
        return [Target("opaque")]
    return [Target("value", each) for each in list_contents(call, list(chosen.values()))]


def list_contents(call: ValidatedCall, values: list[Any]) -> list[Any]:
    """List the leaves of some of a call's values, and those keys that are data, not fields."""
    field_names = set(list_keys(call.spec.parameters))
    contents = [key for key in list_keys(values) if key not in field_names]
    for each in values:
        contents += list_leaves(each)
    return contents


def suggest_rules(call: ValidatedCall, targets: list[Target]) -> tuple[str, ...]:
    """Write the rules that allow these targets, and as little else as a rule can.

    There are none if a path, command or address is such that no pattern can vouch for it.
    """
    tool = _write_name(call.spec.name)
    if call.resources.is_empty:
        return (tool,)
    patterns = [_write_pattern(target) for target in targets]
    # A line break would split a rule in its editor.
    if not all(pattern and pattern.isprintable() for pattern in patterns):
        return ()
    return tuple(dict.fromkeys(f"{tool}({pattern})" for pattern in patterns))


def _write_name(name: str) -> str:
    """A declared tool's name may hold anything. `?` stands for a sign that a rule cannot have."""
    signs = r"[^\w.-]" if name.partition(".")[0] in TYPED_NAMESPACES else r"[^\w.:/@-]"
    return re.sub(signs, "?", name)


def _write_pattern(target: Target) -> str | None:
    if target.kind == "path":
        return path.escape(target.content)
    if target.kind == "command":
        return glob.escape(str(target.content))
    if target.kind == "url":
        address = parse_address(target.content)
        return address.authority if address else None
    return None
