"""Commands about the screen and the draft."""

from toolchat.core.errors import ToolchatError
from toolchat.ui.commands.context import CommandContext
from toolchat.ui.dialogs.picker import Choice, Picker
from toolchat.ui.dialogs.reader import Reader
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.text_blocks import WrappedText
from toolchat.ui.theme import ACCENT
from toolchat.ui.widgets.external_editor import edit_draft
from toolchat.util.text import one_line

MAX_CODE_LABEL_CHARS = 80

_CHAT_KEYS = {
    "Enter": "Send; during a turn, queue",
    "Ctrl+J": "New line (also Shift+Enter or Alt+Enter, where the terminal sends them)",
    "Up, Down": "Earlier messages",
    "Tab": "Complete /command, /tool and @file; otherwise move to a pane",
    "PgUp, PgDn": "Scroll; dragging with the mouse selects and copies",
    "Escape": "Stop the turn",
    "Ctrl+P": "The command palette",
    "Ctrl+Q": "Quit",
}
_APPROVAL_KEYS = {
    "Ctrl+Y": "Approve once",
    "Ctrl+S": "Approve, and grant the rule shown for this session",
    "Escape": "Deny",
    "Ctrl+C": "Deny all and stop",
    "F2, F3, F4": "Edit the arguments; edit the rule or keep it; deny with a reason",
}


async def show_help(context: CommandContext, _argument: str) -> None:
    commands = {f"/{name}": command.help for name, command in context.commands.items()}
    commands["/fs.list {}"] = "Call any tool with no model"
    blocks = [
        *_make_help_section("Chat", _CHAT_KEYS),
        *_make_help_section("Approval", _APPROVAL_KEYS),
        *_make_help_section("Commands", commands),
    ]
    await context.tasks.show(Reader("Help", blocks))


def _make_help_section(title: str, rows: dict[str, str]) -> list[Block]:
    blocks = [WrappedText(text, prefix=(f"  {key:<13}", ACCENT)) for key, text in rows.items()]
    return [WrappedText(title, "bold"), *blocks, GAP]


async def copy(context: CommandContext, argument: str) -> None:
    answer = context.screen.transcript.last_answer
    if argument:
        await _copy_code(context, answer or "")
    elif answer is None:
        raise ToolchatError("There is no answer to copy.")
    else:
        context.screen.app.copy_to_clipboard(answer)


async def _copy_code(context: CommandContext, answer: str) -> None:
    from markdown_it import MarkdownIt

    blocks = [token.content for token in MarkdownIt().parse(answer) if token.type == "fence"]
    code: str | None = "".join(blocks)
    if len(blocks) > 1:
        choices = [Choice(block, one_line(block, MAX_CODE_LABEL_CHARS)) for block in blocks]
        code = await context.tasks.show(Picker("Copy which?", choices))
    if code is None:
        return
    if not code:
        raise ToolchatError("There is no code block in the last answer to copy.")
    context.screen.app.copy_to_clipboard(code)


async def open_editor(context: CommandContext, _argument: str) -> None:
    context.turns.require_idle()  # The editor has the terminal, so nothing could be drawn or asked.
    composer = context.screen.composer
    variables = context.workspace.settings.environment.variables
    composer.replace_all(edit_draft(context.screen.app, composer.text, variables))


async def toggle_reasoning(context: CommandContext, _argument: str) -> None:
    context.screen.transcript.toggle_folds()
    context.screen.panes.paint()


async def toggle_theme(context: CommandContext, _argument: str) -> None:
    app = context.screen.app
    app.theme = "light" if app.theme == "dark" else "dark"


async def quit_app(context: CommandContext, _argument: str) -> None:
    context.screen.app.exit()
