"""Reads what was typed after a command's name."""

from collections.abc import Iterable, Sequence

from toolchat.core.errors import ToolchatError
from toolchat.core.tools import ToolSpec
from toolchat.ui.chat.completion import MAX_DETAIL_CHARS
from toolchat.ui.commands.context import CommandContext
from toolchat.ui.dialogs.picker import Choice, Picker
from toolchat.util.text import one_line

# This word unsets any setting.
DEFAULT = "default"


def find_name(typed: str, names: Iterable[str]) -> str | None:
    """Return the name that was typed, in its own letter case. An exact match wins."""
    matches = [name for name in names if name.casefold() == typed.casefold()]
    if typed in matches:
        return typed
    return next(iter(matches), None)


def make_tool_choices(specs: Iterable[ToolSpec]) -> list[Choice[str]]:
    return [
        Choice(spec.name, spec.name, one_line(spec.description, MAX_DETAIL_CHARS)) for spec in specs
    ]


def read_choice(command: str, argument: str, choices: Sequence[Choice[str]]) -> str:
    """Return the value that the argument names, or raise ToolchatError with all of them."""
    values = [choice.value for choice in choices]
    value = find_name(argument, values)
    if value is None:
        raise ToolchatError(f"/{command} takes {_join_alternatives(values)}, not {argument!r}.")
    return value


async def choose(
    context: CommandContext,
    command: str,
    argument: str,
    *,
    title: str,
    current: str,
) -> str | None:
    """Read one of a command's choices, or with no argument have the user pick one."""
    choices = context.commands[command].choices(context)
    if argument:
        return read_choice(command, argument, choices)
    return await context.tasks.show(Picker(title, choices, current=current))


def _join_alternatives(words: Sequence[str]) -> str:
    *others, last = words
    if not others:
        return last
    return f"{', '.join(others)} or {last}"
