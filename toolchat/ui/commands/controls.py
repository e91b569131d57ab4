"""Commands that set the next turn's tool controls."""

from dataclasses import replace
from fnmatch import fnmatchcase

from toolchat.core.controls import ToolChoice, split_tool_names
from toolchat.core.names import dotted_name
from toolchat.ui.commands.arguments import DEFAULT, find_name, make_tool_choices, read_choice
from toolchat.ui.commands.context import Command, CommandContext
from toolchat.ui.dialogs.picker import Choice, Picker
from toolchat.ui.dialogs.prompt import Prompt
from toolchat.util.formatting import pluralize

_MODES = (
    Choice("auto", "auto", "the model decides"),
    Choice("none", "none", "it may call nothing"),
    Choice("required", "required", "it must call a tool"),
    Choice(DEFAULT, DEFAULT, "the same as auto"),
)
_PARALLEL_CHOICES = (
    Choice("on", "on", "several calls in a reply"),
    Choice("off", "off", "one call a reply"),
    Choice(DEFAULT, DEFAULT, "as the profile or the server has it"),
)
_PARALLEL_VALUES = {"on": True, "off": False, DEFAULT: None}


def _list_tool_choices(context: CommandContext) -> list[Choice[str]]:
    return [*_MODES, *make_tool_choices(context.conversation.tools)]


async def choose_tool(context: CommandContext, argument: str) -> None:
    await context.workspace.tools.load()
    conversation = context.conversation
    current = str(conversation.controls.choice)
    choices = _list_tool_choices(context)
    text = argument or await context.tasks.show(
        Picker("The next turn's tool choice", choices, current=current)
    )
    if not text:
        return

    choice = None
    if text.lower() != DEFAULT:
        names = [choice.value for choice in choices]
        name = find_name(text, names) or find_name(dotted_name(text), names)
        choice = ToolChoice.parse(name or text)
    conversation.set_next_choice(choice)
    is_requests = choice is None and conversation.own_request is not None
    described = "the request's own" if is_requests else conversation.controls.choice
    context.screen.show_hint(f"The next turn's tool choice is {described}.")


def _list_allowable(context: CommandContext) -> list[Choice[str]]:
    return [
        *make_tool_choices(context.conversation.tools),
        Choice(DEFAULT, DEFAULT, "allow every tool"),
    ]


async def allow_only(context: CommandContext, argument: str) -> None:
    await context.workspace.tools.load()
    conversation = context.conversation
    current = ", ".join(conversation.controls.allowed or ())
    title = "Allow only these, such as fs.read, crm.* (empty for all)"
    text = argument or await context.tasks.show(Prompt(title, current))
    if text is None:
        return

    names: list[str] = []
    if text.strip().lower() != DEFAULT:
        for pattern in split_tool_names(text):
            names += _match_in_any_case(context, pattern)
    conversation.set_next_controls(replace(conversation.controls, allowed=tuple(names) or None))
    allowed = conversation.controls.allowed
    described = "every tool" if allowed is None else pluralize(len(set(allowed)), "tool")
    context.screen.show_hint(f"The next turn may call {described}.")


def _match_in_any_case(context: CommandContext, pattern: str) -> list[str]:
    """A pattern that matches as it is, or in no letter case, is left for the engine to judge."""
    names = [spec.name for spec in context.conversation.tools]
    dotted = dotted_name(pattern)
    if any(fnmatchcase(name, pattern) or fnmatchcase(name, dotted) for name in names):
        return [pattern]
    return [name for name in names if fnmatchcase(name.lower(), dotted.lower())] or [pattern]


async def set_parallel(context: CommandContext, argument: str) -> None:
    conversation = context.conversation
    is_parallel = conversation.controls.parallel
    if is_parallel is None:
        is_parallel = conversation.model.profile.parallel
    toggled = "on" if is_parallel is False else "off"

    word = read_choice("parallel", argument or toggled, _PARALLEL_CHOICES)
    conversation.set_next_controls(replace(conversation.controls, parallel=_PARALLEL_VALUES[word]))
    described = "unset" if word == DEFAULT else word
    context.screen.show_hint(f"Parallel calls are {described} for the next turn.")


COMMANDS = (
    Command(
        "choice",
        choose_tool,
        "For the next turn: auto, none, required or one tool",
        usage="[auto|none|required|TOOL|default]",
        details="This is tool_choice. A forced call binds only the turn's first request.",
        choices=_list_tool_choices,
    ),
    Command(
        "only",
        allow_only,
        "For the next turn: allow only these tools",
        usage="[TOOL...|default]",
        details="This is allowed_tools. Patterns work too: /only fs.read crm.*",
        choices=_list_allowable,
    ),
    Command(
        "parallel",
        set_parallel,
        "For the next turn: one call a reply, or several",
        usage="[on|off|default]",
        details="This is parallel_tool_calls. With no argument, it switches between on and off.",
        choices=lambda _context: _PARALLEL_CHOICES,
    ),
)
