"""Commands for working on a plugin or an MCP server: starting it again, and reading its log."""

from collections.abc import Sequence
from functools import partial

from toolchat.core.errors import ToolchatError
from toolchat.ui.commands.arguments import find_name
from toolchat.ui.commands.context import CommandContext
from toolchat.ui.dialogs.picker import Choice, Picker


def list_namespaces(context: CommandContext) -> list[Choice[str]]:
    namespaces = context.workspace.tools.namespaces
    # The user's own come first.
    ordered = sorted(namespaces, key=lambda each: (each.kind == "shipped", each.name))
    return [Choice(each.name, each.name, f"{each.kind}, {each.state}") for each in ordered]


def list_servers(context: CommandContext) -> list[Choice[str]]:
    servers = [each for each in context.workspace.tools.namespaces if each.kind == "mcp"]
    return [Choice(each.name, each.name, each.state) for each in servers]


def _read_name(typed: str, choices: Sequence[Choice[str]], noun: str) -> str:
    names = [choice.value for choice in choices]
    name = find_name(typed, names)
    if name is None:
        raise ToolchatError(f"No {noun} is named {typed!r}. Known: {', '.join(names) or 'none'}.")
    return name


async def show_log(context: CommandContext, argument: str) -> None:
    choices = list_servers(context)
    name: str | None
    if argument:
        name = _read_name(argument, choices, "MCP server")
    elif not choices:
        raise ToolchatError("There is no MCP server. Start toolchat with --mcp NAME=COMMAND.")
    elif len(choices) == 1:
        name = choices[0].value
    else:
        name = await context.tasks.show(Picker("Whose log?", choices))
    if name is None:
        return

    await context.tasks.preload("toolchat.ui.screens.server_log")
    from toolchat.ui.screens.server_log import ServerLog

    await context.tasks.show(ServerLog(context.workspace, name))


async def reload(context: CommandContext, argument: str) -> None:
    choices = list_namespaces(context)
    names = [_read_name(typed, choices, "plugin or MCP server") for typed in argument.split()]
    waiting = "Reloading as soon as no call is running…" if context.turns.is_busy else "Reloading…"
    context.screen.show_hint(waiting)
    # A call may be waiting for the user's answer, so no key may wait for this.
    context.tasks.start(partial(_reload, context, names))


async def _reload(context: CommandContext, names: list[str]) -> None:
    workspace = context.workspace
    reloaded = await workspace.tools.reload(names)
    namespaces = [each for each in workspace.tools.namespaces if each.name in reloaded]
    ready = sorted(each.name for each in namespaces if each.state == "ready")
    failed = sorted(each.name for each in namespaces if each.state == "failed")

    sentences = [f"Reloaded {', '.join(ready) or 'nothing'}."]
    if failed:
        sentences.append(f"{', '.join(failed)} did not load.")
    if not await workspace.project.is_trusted():
        sentences.append("The project's tools are off until /trust.")
    context.screen.hint.clear_unless_problem()
    context.screen.show_notice(" ".join(sentences), "warning" if sentences[1:] else "info")
