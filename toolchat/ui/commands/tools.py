"""Commands about tools and the gate in front of them."""

from dataclasses import replace
from typing import cast, get_args

from toolchat.config.schema import AskLevel
from toolchat.core.controls import CHOICE_MODES, ToolChoice, split_tool_names
from toolchat.core.errors import ToolchatError
from toolchat.ui.commands.context import CommandContext
from toolchat.ui.dialogs.picker import Choice, Picker
from toolchat.ui.dialogs.prompt import Prompt
from toolchat.ui.dialogs.reader import Reader
from toolchat.ui.render.block import GAP
from toolchat.ui.render.text_blocks import verbatim_blocks, wrapped_blocks
from toolchat.ui.screens.rules import RuleBrowser
from toolchat.ui.screens.tools import ToolBrowser
from toolchat.util.folders import PROJECT_FOLDER
from toolchat.util.text import one_line

MAX_DESCRIPTION_CHARS = 60

_TRUST_WARNING = (
    "Its plugins and servers will run as you, with no sandbox, and its allow rules will hold."
)


async def browse(context: CommandContext, _argument: str) -> None:
    browser = ToolBrowser(context.workspace, context.conversation, context.turns, context.tasks)
    call = await context.tasks.show(browser)
    if call is not None:
        await context.turns.call(call.tool, call.arguments)


async def show_rules(context: CommandContext, _argument: str) -> None:
    await context.tasks.show(RuleBrowser(context.conversation, context.tasks))


async def choose_tool(context: CommandContext, argument: str) -> None:
    tools = context.workspace.tools
    await tools.load()
    choices: list[Choice[str]] = [Choice(mode, mode) for mode in CHOICE_MODES]
    for spec in tools.specs:
        description = one_line(spec.description, MAX_DESCRIPTION_CHARS)
        choices.append(Choice(spec.name, spec.name, description))

    text = argument or await context.tasks.show(Picker("The next turn's tool choice", choices))
    if text:
        controls = replace(context.conversation.controls, choice=ToolChoice.parse(text))
        context.conversation.set_next_controls(controls)


async def allow_only(context: CommandContext, argument: str) -> None:
    await context.workspace.tools.load()
    title = "Allow only these, such as fs.read, crm.* (empty for all)"
    text = argument or await context.tasks.show(Prompt(title))
    if text is not None:
        controls = replace(context.conversation.controls, allowed=split_tool_names(text) or None)
        context.conversation.set_next_controls(controls)


async def toggle_parallel(context: CommandContext, _argument: str) -> None:
    controls = context.conversation.controls
    was_off = controls.parallel is False
    context.conversation.set_next_controls(replace(controls, parallel=was_off))


async def set_ask_level(context: CommandContext, argument: str) -> None:
    toggled = "changes" if context.workspace.ask_level == "all" else "all"
    level = argument.lower() or toggled
    levels = get_args(AskLevel)
    if level not in levels:
        raise ToolchatError(f"There is no level {level!r}. Choose from: {', '.join(levels)}.")
    context.workspace.set_ask_level(cast(AskLevel, level))


async def trust(context: CommandContext, _argument: str) -> None:
    project = context.workspace.project
    if await project.is_trusted():
        context.screen.show_notice(f"There is nothing new to trust in {PROJECT_FOLDER}/.")
        return

    review = await project.review()
    blocks = [*wrapped_blocks(_TRUST_WARNING, "bold"), GAP, *verbatim_blocks(review.diff, "diff")]
    question = Reader(f"Trust {PROJECT_FOLDER}/?", blocks, confirm_label="trust")
    if await context.tasks.show(question):
        await project.trust(review.files)
        context.screen.show_notice(f"{PROJECT_FOLDER}/ is trusted as it is now.")


async def undo(context: CommandContext, _argument: str) -> None:
    report = await context.turns.run_between_jobs(context.workspace.undo)
    context.screen.show_notice(str(report), "info" if report.is_complete else "warning")


async def add_result(context: CommandContext, _argument: str) -> None:
    context.turns.require_idle()
    context.conversation.share_last_call()
