"""Checks the user's tool controls against the tools that there are."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase

from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.errors import ConfigError
from toolchat.core.names import dotted_name
from toolchat.core.tools import ToolSpec

_MAX_LISTED_NAMES = 10


def resolve_controls(controls: ToolControls, tools: Sequence[ToolSpec]) -> ToolControls:
    """Put the names into one spelling and expand their patterns, or raise ConfigError."""
    return _resolve(controls, [spec.name for spec in tools])


def _resolve(controls: ToolControls, names: Sequence[str]) -> ToolControls:
    choice = controls.choice
    if choice.tool is not None:
        choice = ToolChoice.forcing(_expand(choice.tool, names)[0])
    if controls.allowed is None:
        return replace(controls, choice=choice)

    allowed = []
    for pattern in controls.allowed:
        allowed += _expand(pattern, names)
    if choice.tool is not None and choice.tool not in allowed:
        raise ConfigError(
            f"{choice.tool} is forced, but is not among the allowed tools. Add it to them."
        )
    if not allowed:
        return replace(controls, choice=ToolChoice("none"), allowed=None)
    return replace(controls, choice=choice, allowed=tuple(allowed))


def resolve_change(
    controls: ToolControls,
    previous: ToolControls,
    tools: Sequence[ToolSpec],
) -> ToolControls:
    """Resolve what the user has changed. What they have not may name a tool that has gone since."""
    names = [spec.name for spec in tools]
    forced = controls.choice.tool
    if forced is not None and controls.choice == previous.choice and not _match(forced, names):
        controls = replace(controls, choice=ToolChoice())

    if controls.allowed and controls.allowed == previous.allowed:
        # They stay in the list. Were it emptied, it would allow every tool.
        names += [
            dotted_name(pattern) for pattern in controls.allowed if not _match(pattern, names)
        ]
    return _resolve(controls, names)


def drop_missing(controls: ToolControls, tools: Sequence[ToolSpec]) -> tuple[ToolControls, str]:
    """Take out the tools that cannot be called, and say so. No other tool becomes allowed."""
    names = [spec.name for spec in tools]
    named = [controls.choice.tool, *(controls.allowed or ())]
    missing = [name for name in dict.fromkeys(named) if name and not _match(name, names)]
    if not missing:
        return controls, ""

    effect = "The turn goes on with the other tools."
    if controls.choice.tool in missing:
        controls = replace(controls, choice=ToolChoice())
        effect = "No tool is forced in this turn."
    if controls.allowed is not None:
        allowed = tuple(name for name in controls.allowed if name not in missing)
        controls = replace(controls, allowed=allowed)
        if not allowed:
            effect = "No tool is allowed in this turn."
    return controls, f"Switched off, renamed or removed: {', '.join(missing)}. {effect}"


def find_allowed(controls: ToolControls, tools: Sequence[ToolSpec]) -> set[str]:
    """Return the tools that the allowed list names, leaving out those that have gone."""
    names = [spec.name for spec in tools]
    return {name for pattern in controls.allowed or () for name in _match(pattern, names)}


def _match(pattern: str, names: Sequence[str]) -> list[str]:
    # In the name of a declared tool, `a__b` does not mean `a.b`.
    literal = [name for name in names if fnmatchcase(name, pattern)]
    return literal or [name for name in names if fnmatchcase(name, dotted_name(pattern))]


def _expand(pattern: str, names: Sequence[str]) -> list[str]:
    matching = _match(pattern, names)
    if matching:
        return matching
    near_names = get_close_matches(pattern, names, 1)
    if near_names:
        raise ConfigError(f"No tool is named {pattern!r}. Did you mean {near_names[0]}?")
    if 0 < len(names) <= _MAX_LISTED_NAMES:
        raise ConfigError(f"No tool is named {pattern!r}. The tools are {', '.join(names)}.")
    raise ConfigError(f"No tool is named {pattern!r}. See `toolchat tools list`.")
