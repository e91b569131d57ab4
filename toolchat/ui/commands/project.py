"""The command that reviews and trusts a workspace's project and its MCP files."""

from toolchat.engine.project import ProjectReview, ServerReview, describe_runtime
from toolchat.ui.commands.context import CommandContext
from toolchat.ui.dialogs.reader import Reader
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.text_blocks import verbatim_blocks, wrapped_blocks
from toolchat.util.folders import PROJECT_FOLDER

_TRUST_WARNING = (
    "Its plugins and servers will run as you, with no sandbox, and its allow rules will hold."
)
_SERVER_WARNING = "These will run as you, with no sandbox, and get the variables that they name."
_TO_LEAVE_ONE_OUT = "To leave one out, put `disabled = true` under [mcp.NAME] in your config."
_NOT_TRUSTED = "Not trusted. /trust shows it again."


async def trust(context: CommandContext, _argument: str) -> None:
    context.turns.take_offered_command()  # Otherwise Ctrl+R would not retry afterwards.
    project = context.workspace.project
    is_trusted = await project.is_trusted()
    servers = await project.review_servers()
    if is_trusted and not servers.files:
        context.screen.show_hint(f"There is nothing new to trust in {PROJECT_FOLDER}/.")
    if not is_trusted:
        await _trust_project(context)
    if servers.files:
        await _trust_servers(context, servers)


async def _trust_servers(context: CommandContext, review: ServerReview) -> None:
    blocks: list[Block] = [*wrapped_blocks(_SERVER_WARNING, "bold"), GAP]
    blocks += verbatim_blocks(context.workspace.mask(review.describe()), "text")
    blocks += [GAP, *wrapped_blocks(_TO_LEAVE_ONE_OUT)]
    title = f"Start the servers of {review.names}?"
    if await context.tasks.show(Reader(title, blocks, confirm_label="trust")):
        await context.workspace.project.trust_servers(review)
        context.screen.show_notice(f"Trusted the servers of {review.names}.")
    else:
        await context.workspace.project.decline_servers(review)
        context.screen.show_hint(_NOT_TRUSTED, "warning")


async def _trust_project(context: CommandContext) -> None:
    project = context.workspace.project
    review = await project.review()
    if await context.tasks.show(_ask_for_trust(context, review)):
        await project.trust(review.files)
        context.screen.show_notice("The project is trusted as it is now.")
    else:
        context.screen.show_hint(_NOT_TRUSTED, "warning")


def _ask_for_trust(context: CommandContext, review: ProjectReview) -> Reader:
    diff = verbatim_blocks(review.diff, "diff")
    if review.has_only_new_code:
        return Reader("Trust this change?", diff, confirm_label="trust")
    blocks: list[Block] = wrapped_blocks(_TRUST_WARNING, "bold")
    for line in describe_runtime(review.setup, context.workspace.settings.environment.folders):
        blocks += wrapped_blocks(line)
    return Reader(f"Trust {PROJECT_FOLDER}/?", [*blocks, GAP, *diff], confirm_label="trust")
