"""Commands about tools and the gate in front of them."""

from difflib import get_close_matches
from typing import cast

from toolchat.config.schema import AskLevel
from toolchat.core.errors import ToolchatError
from toolchat.core.names import dotted_name
from toolchat.ui.commands.arguments import DEFAULT, find_name, make_tool_choices, read_choice
from toolchat.ui.commands.context import Command, CommandContext
from toolchat.ui.commands.developing import list_namespaces, list_servers, reload, show_log
from toolchat.ui.commands.project import trust
from toolchat.ui.dialogs.picker import Choice

_ASKED_CALLS = {
    "all": "every call",
    "changes": "each call that changes something",
    "irreversible": "each call that cannot be undone",
}


async def browse(context: CommandContext, argument: str) -> None:
    await context.tasks.preload("toolchat.ui.screens.tools")
    from toolchat.ui.screens.tools import ToolBrowser

    start_name = None
    if argument:
        start_name = await _find_tool_or_namespace(context, argument)
    browser = ToolBrowser(
        context.workspace,
        context.conversation,
        context.turns,
        context.tasks,
        start_name=start_name,
    )
    call = await context.tasks.show(browser)
    if call is not None:
        await context.turns.call(call.tool, call.arguments)


async def _find_tool_or_namespace(context: CommandContext, typed: str) -> str:
    tools = context.workspace.tools
    await tools.load()
    names = [spec.name for spec in context.conversation.tools]
    names += [namespace.name for namespace in tools.namespaces]
    name = find_name(typed, names) or find_name(dotted_name(typed), names)
    if name is None:
        near_names = get_close_matches(typed, names, 1)
        advice = f"Did you mean {near_names[0]}?" if near_names else "/tools lists them."
        raise ToolchatError(f"No tool is named {typed!r}. {advice}")
    return name


async def show_rules(context: CommandContext, _argument: str) -> None:
    await context.tasks.preload("toolchat.ui.screens.rules")
    from toolchat.ui.screens.rules import RuleBrowser

    await context.tasks.show(RuleBrowser(context.conversation, context.tasks))


def _list_ask_levels(context: CommandContext) -> list[Choice[str]]:
    choices = [Choice(level, level, calls) for level, calls in _ASKED_CALLS.items()]
    configured = context.workspace.settings.config.ask
    return [*choices, Choice(DEFAULT, DEFAULT, f"the config's: {configured}")]


async def set_ask_level(context: CommandContext, argument: str) -> None:
    workspace = context.workspace
    toggled = "changes" if workspace.ask_level == "all" else "all"
    word = read_choice("ask", argument or toggled, _list_ask_levels(context))
    level = workspace.settings.config.ask if word == DEFAULT else cast(AskLevel, word)
    workspace.set_ask_level(level)
    context.screen.show_hint(f"You are now asked about {_ASKED_CALLS[level]}.")


async def undo(context: CommandContext, _argument: str) -> None:
    report = await context.turns.run_between_jobs(context.workspace.undo)
    context.screen.show_notice(str(report), "info" if report.is_complete else "warning")


async def add_result(context: CommandContext, _argument: str) -> None:
    context.turns.require_idle()
    context.conversation.share_last_call()


COMMANDS = (
    Command(
        "tools",
        browse,
        "See, turn off, force and call tools",
        usage="[TOOL]",
        details="With the name of a tool or a namespace, the list opens there.",
        choices=lambda context: make_tool_choices(context.conversation.tools),
    ),
    Command(
        "add",
        add_result,
        "Give the model the result of the call that you typed",
        details="The model does not otherwise see a call such as /fs.list {}.",
    ),
    Command(
        "undo",
        undo,
        "Take back the latest turn's file changes",
        details="Each /undo goes one turn further back. What shell commands changed stays.",
    ),
    Command(
        "ask",
        set_ask_level,
        "Choose which calls wait for your approval",
        usage="[all|changes|irreversible|default]",
        details="With no argument, it switches between all and changes.",
        choices=_list_ask_levels,
    ),
    Command("rules", show_rules, "List and revoke rules"),
    Command("trust", trust, "Review and trust this workspace's .toolchat/"),
    Command(
        "reload",
        reload,
        "Reload every plugin and MCP server, or one",
        usage="[NAME]",
        details="Saved code reloads by itself. Use this after installing a package, for example.",
        choices=list_namespaces,
    ),
    Command(
        "log",
        show_log,
        "Read an MCP server's stderr, log and frames",
        usage="[SERVER]",
        details="It has the start and what came between calls too, and follows the server live.",
        choices=list_servers,
    ),
)
