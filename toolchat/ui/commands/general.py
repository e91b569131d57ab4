"""Commands about the screen and the draft."""

import asyncio
from typing import cast

from toolchat.config.schema import Theme
from toolchat.config.theme import DEFAULT_THEME, remember_theme
from toolchat.core.errors import ToolchatError
from toolchat.ui.commands.arguments import DEFAULT, read_choice
from toolchat.ui.commands.context import Command, CommandContext
from toolchat.ui.dialogs.picker import Choice, Picker
from toolchat.ui.widgets.external_editor import edit_draft
from toolchat.util.text import one_line

MAX_CODE_LABEL_CHARS = 80

_COPY_CHOICES = (
    Choice("answer", "answer", "the last answer"),
    Choice("code", "code", "a code block from it"),
)
_REASONING_CHOICES = (
    Choice("on", "on", "unfolded"),
    Choice("off", "off", "folded"),
    Choice(DEFAULT, DEFAULT, "the same as off"),
)
_THEME_CHOICES = (
    Choice("dark", "dark"),
    Choice("light", "light"),
    Choice(DEFAULT, DEFAULT, "as config.toml has it, or else dark"),
)


async def copy(context: CommandContext, argument: str) -> None:
    part = read_choice("copy", argument or "answer", _COPY_CHOICES)
    answer = context.screen.transcript.last_answer
    if answer is None:
        raise ToolchatError("There is no answer to copy.")
    if part == "code":
        await _copy_code(context, answer)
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


async def open_editor(context: CommandContext, argument: str) -> None:
    context.turns.require_idle()  # The editor has the terminal, so nothing could be drawn or asked.
    composer = context.screen.composer
    variables = context.workspace.settings.environment.variables
    draft = "\n".join(filter(None, [argument, composer.whole_text]))
    composer.replace_all(edit_draft(context.screen.app, draft, variables))


async def show_reasoning(context: CommandContext, argument: str) -> None:
    transcript = context.screen.transcript
    toggled = "off" if transcript.are_folds_open else "on"
    is_open = read_choice("reasoning", argument or toggled, _REASONING_CHOICES) == "on"
    transcript.set_folds_open(is_open)
    context.screen.panes.paint()
    context.screen.show_hint(f"Reasoning is {'unfolded' if is_open else 'folded'}.")


async def choose_theme(context: CommandContext, argument: str) -> None:
    app = context.screen.app
    toggled = "light" if app.theme == "dark" else "dark"
    word = read_choice("theme", argument or toggled, _THEME_CHOICES)
    theme = None if word == DEFAULT else cast(Theme, word)

    settings = context.workspace.settings
    configured = settings.config.theme
    app.theme = theme or configured or DEFAULT_THEME
    await asyncio.to_thread(remember_theme, settings.environment.folders, theme, configured)
    context.screen.show_hint(f"The theme is now {app.theme}, for later starts too.")


async def quit_app(context: CommandContext, _argument: str) -> None:
    await context.screen.app.run_action("quit")


COMMANDS = (
    Command(
        "copy",
        copy,
        "Copy the last answer, or a code block from it",
        usage="[answer|code]",
        choices=lambda _context: _COPY_CHOICES,
    ),
    Command(
        "editor",
        open_editor,
        "Write the draft in $EDITOR",
        usage="[TEXT]",
        details="The editor is $VISUAL, or else $EDITOR. It starts with the text, if you give one.",
    ),
    Command(
        "reasoning",
        show_reasoning,
        "Unfold or fold the reasoning",
        usage="[on|off|default]",
        details="With no argument, it switches. /effort sets how much the model reasons.",
        choices=lambda _context: _REASONING_CHOICES,
    ),
    Command(
        "theme",
        choose_theme,
        "Switch between dark and light",
        usage="[dark|light|default]",
        details="The theme is remembered, until you change the one in config.toml.",
        choices=lambda _context: _THEME_CHOICES,
    ),
    Command("quit", quit_app, "Quit toolchat", own_key="ctrl+q", aliases=("exit",)),
)
