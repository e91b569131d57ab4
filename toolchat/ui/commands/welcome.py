"""The first start's welcome, which `/setup` opens again. It leads to a default server."""

from toolchat.config.address import looks_like_address
from toolchat.core.errors import ToolchatError
from toolchat.ui.commands.context import Command, CommandContext


async def set_up(context: CommandContext, argument: str, upstream: str = "") -> None:
    """The `upstream` of a tap is offered first."""
    if argument and not looks_like_address(argument):
        raise ToolchatError(f"/setup takes an address such as localhost:8000, not {argument!r}.")
    context.turns.require_idle()

    await context.tasks.preload("toolchat.ui.commands.welcome_steps")
    from toolchat.ui.commands.welcome_steps import Welcome

    welcome = Welcome(context, upstream)
    if argument:
        has_switched = await welcome.use_address(argument)
    else:
        has_switched = await welcome.ask()

    if has_switched:
        await welcome.save_default()
    elif context.conversation.model.server is None:
        context.screen.show_notice(
            "No model is chosen yet. /setup chooses one. Tools and past sessions work without it."
        )


COMMANDS = (
    Command(
        "setup",
        set_up,
        "Choose a server, try it, and make it the default",
        usage="[ADDRESS]",
        details="An address may be written like localhost:8000. Nothing is saved until it works.",
    ),
)
