"""The help, which lists every key and command, and explains one command."""

from collections.abc import Mapping
from difflib import get_close_matches

from toolchat.core.errors import ToolchatError
from toolchat.ui.commands.context import Command, CommandContext
from toolchat.ui.commands.help_keys import KEYS_BY_PLACE
from toolchat.ui.dialogs.picker import Choice
from toolchat.ui.dialogs.reader import Reader
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.text_blocks import WrappedText
from toolchat.ui.theme import ACCENT, MUTED

_NAME_COLUMN = 14

# A command's choices are listed up to this many. Tools and models can be hundreds.
_MAX_CHOICES = 16


async def show_help(context: CommandContext, argument: str) -> None:
    if not argument:
        await context.tasks.show(Reader("Help", _describe_all(context)))
        return
    name = argument.removeprefix("/").lower()
    command = context.find_command(name)
    if command is None:
        near_names = get_close_matches(name, context.commands, 1)
        advice = f"Did you mean /{near_names[0]}?" if near_names else "/help lists them."
        raise ToolchatError(f"There is no command /{name}. {advice}")
    await context.tasks.show(Reader(f"/{command.name}", _describe_command(context, command)))


def _describe_all(context: CommandContext) -> list[Block]:
    others = {"/fs.list {}": "Call any tool with no model"}
    if context.workspace.offerings.prompts:
        others["/SERVER.PROMPT"] = "Send an MCP server's prompt"
    return make_help(context, KEYS_BY_PLACE, others)


def make_help(
    context: CommandContext,
    keys_by_place: Mapping[str, Mapping[str, str]],
    other_commands: Mapping[str, str],
) -> list[Block]:
    commands = {f"/{name}": _summarize(command) for name, command in context.commands.items()}
    commands |= other_commands
    sections = list(keys_by_place.items())
    # The commands follow the main screen's keys, so that both begin on the first page.
    sections.insert(1, ("Commands (/help NAME explains one)", commands))
    return [block for title, rows in sections for block in _make_section(title, rows)]


def _summarize(command: Command) -> str:
    return "; also ".join([command.help, *(f"/{alias}" for alias in command.aliases)])


def _describe_command(context: CommandContext, command: Command) -> list[Block]:
    blocks: list[Block] = [
        WrappedText(f"/{command.name} {command.usage}".rstrip(), ACCENT),
        WrappedText(f"{_summarize(command)}."),
        GAP,
    ]
    if command.details:
        blocks += [WrappedText(command.details), GAP]

    choices = command.choices(context)
    if choices:
        rows = {choice.label: choice.detail for choice in choices[:_MAX_CHOICES]}
        blocks += _make_section("Choices", rows)
    if len(choices) > _MAX_CHOICES:
        blocks.append(WrappedText(f"… and {len(choices) - _MAX_CHOICES:,} more", MUTED))
    return blocks


def _make_section(title: str, rows: Mapping[str, str]) -> list[Block]:
    width = max(_NAME_COLUMN, *map(len, rows))
    blocks = [WrappedText(text, prefix=(f" {key:<{width}} ", ACCENT)) for key, text in rows.items()]
    return [WrappedText(title, "bold"), *blocks, GAP]


def _list_commands(context: CommandContext) -> list[Choice[str]]:
    return [Choice(name, name, command.summary) for name, command in context.commands.items()]


COMMANDS = (
    Command(
        "help",
        show_help,
        "List the keys and commands, or explain one",
        usage="[COMMAND]",
        choices=_list_commands,
    ),
)
