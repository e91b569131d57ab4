"""Commands that sign in to an MCP server, and out again."""

from functools import partial

from toolchat.core.errors import ToolchatError
from toolchat.ui.commands.context import Command, CommandContext
from toolchat.ui.dialogs.picker import Choice, Picker


def _list_servers(context: CommandContext) -> list[Choice[str]]:
    return [Choice(name, name) for name in context.workspace.sign_in.list_remote()]


async def _choose_server(context: CommandContext, argument: str, title: str) -> str | None:
    if argument:
        return await context.workspace.sign_in.find(argument)
    choices = _list_servers(context)
    if not choices:
        raise ToolchatError("No MCP server here has a url, so none has a sign-in.")
    return await context.tasks.show(Picker(title, choices))


async def log_in(context: CommandContext, argument: str) -> None:
    name = await _choose_server(context, argument, "Sign in to")
    if name is None:
        return
    context.turns.take_offered_command()  # Otherwise Ctrl+R would not retry afterwards.

    await context.tasks.preload("toolchat.ui.dialogs.login")
    from toolchat.ui.dialogs.login import LoginDialog

    dialog = LoginDialog(name, partial(context.workspace.sign_in.log_in, name))
    outcome = await context.tasks.show(dialog)
    if outcome is None:
        context.screen.show_hint(f"The sign-in to {name} was cancelled.", "warning")
    elif isinstance(outcome, ToolchatError):
        context.screen.show_notice(str(outcome), "error")
    elif isinstance(outcome, Exception):
        raise outcome
    else:
        context.screen.show_notice(f"Signed in to {name}.")
        # A reload waits for calls, which may be waiting for the user.
        context.tasks.start(context.workspace.tools.reload, [name])


async def log_out(context: CommandContext, argument: str) -> None:
    name = await _choose_server(context, argument, "Sign out of")
    if name is not None:
        context.tasks.start(_log_out, context, name)


async def _log_out(context: CommandContext, name: str) -> None:
    context.screen.show_notice(await context.workspace.sign_in.log_out(name))
    await context.workspace.tools.reload([name])  # An open stream would go on under the old token.


COMMANDS = (
    Command(
        "login",
        log_in,
        "Sign in to an MCP server",
        usage="[SERVER]",
        details="The browser may be on another machine. The tokens go into the system keyring.",
        choices=_list_servers,
    ),
    Command(
        "logout",
        log_out,
        "Sign out of an MCP server",
        usage="[SERVER]",
        choices=_list_servers,
    ),
)
