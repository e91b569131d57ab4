"""Checks the user's tool controls against the tools that there are."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase

from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.errors import ConfigError
from toolchat.core.names import dotted_name
from toolchat.core.tools import ToolSpec


def resolve_controls(controls: ToolControls, tools: Sequence[ToolSpec]) -> ToolControls:
    """Put the names into one spelling and expand their patterns, or raise ConfigError."""
    names = [spec.name for spec in tools]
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


def _expand(pattern: str, names: Sequence[str]) -> list[str]:
    matching = [name for name in names if fnmatchcase(name, dotted_name(pattern))]
    if matching:
        return matching
    near_names = get_close_matches(pattern, names, 1)
    if near_names:
        raise ConfigError(f"No tool is named {pattern!r}. Did you mean {near_names[0]}?")
    raise ConfigError(f"No tool is named {pattern!r}. See `toolchat tools list`.")
