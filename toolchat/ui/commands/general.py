"""Commands about the screen and the draft."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from toolchat.errors import ToolchatError
from toolchat.files import read_user_text
from toolchat.system import DEFAULT_EDITOR
from toolchat.text import one_line
from toolchat.ui.chat_screen import COMMAND_KEYS
from toolchat.ui.lines.blocks import GAP, Block, Words
from toolchat.ui.screens.dialogs import Choice, Picker, Reader
from toolchat.ui.theme import ACCENT

if TYPE_CHECKING:
    from toolchat.ui.controller import Controller

_KEYS = {
    "Chat": {
        "Enter": "Send; during a turn, queue",
        "Ctrl+J": "New line (also Shift+Enter or Alt+Enter, where the terminal sends them)",
        "Up, Down": "Earlier messages",
        "Tab": "Complete /command, /tool and @file; otherwise move to a pane",
        "PgUp, PgDn": "Scroll; dragging with the mouse selects and copies",
        "Escape": "Stop the turn",
        "Ctrl+P": "The command palette",
        "Ctrl+Q": "Quit",
    },
    "Approval": {
        "Ctrl+Y": "Approve once",
        "Ctrl+S": "Approve, and grant the rule shown for this session",
        "Escape": "Deny",
        "Ctrl+C": "Deny all and stop",
        "F2, F3, F4": "Edit the arguments; edit the rule or keep it; deny with a reason",
    },
}


async def show_help(controller: "Controller", argument: str) -> None:
    commands = {
        f"/{name}": command.help + (f" ({COMMAND_KEYS[name].title()})" if name in COMMAND_KEYS else "")
        for name, command in controller.commands.items()
    }
    blocks: list[Block] = []
    for title, rows in (_KEYS | {"Commands": commands | {"/fs.list {}": "Call any tool with no model"}}).items():
        blocks += [
            Words(title, "bold"),
            *(Words(text, mark=(f"  {key:<13}", ACCENT)) for key, text in rows.items()),
            GAP,
        ]
    await controller.open(Reader("Help", blocks))


async def copy(controller: "Controller", argument: str) -> None:
    from markdown_it import MarkdownIt

    text: str | None = controller.screen.panes.transcript.last_answer
    if text and argument:
        code = [token.content for token in MarkdownIt().parse(text) if token.type == "fence"]
        if len(code) > 1:
            text = await controller.open(Picker("Copy which?", [Choice(each, one_line(each, 80)) for each in code]))
            if text is None:
                return
        else:
            text = "".join(code)
    if not text:
        raise ToolchatError(f"There is no {'code block in the last answer' if argument else 'answer'} to copy.")
    controller.app.copy_to_clipboard(text)


async def edit_draft(controller: "Controller", argument: str) -> None:
    controller.require_idle()  # The editor has the terminal, and nothing would be drawn or asked.
    editor, composer = (
        os.environ.get("VISUAL") or os.environ.get("EDITOR") or DEFAULT_EDITOR,
        controller.screen.composer,
    )
    with tempfile.TemporaryDirectory() as folder:
        draft, problem = Path(folder, "draft.md"), None
        draft.write_text(composer.text, encoding="utf-8")
        with controller.app.suspend():  # An exception inside would leave the app suspended.
            try:
                subprocess.run([*shlex.split(editor), str(draft)], check=True)
            except (OSError, ValueError, subprocess.CalledProcessError) as error:
                problem = error
        if problem:
            raise ToolchatError(f"The editor {editor!r} failed, and the draft is unchanged. Check $EDITOR. ({problem})")
        composer.replace_all(read_user_text(draft).rstrip("\n"))


async def toggle_reasoning(controller: "Controller", argument: str) -> None:
    controller.screen.panes.transcript.toggle_reasoning()
    controller.screen.panes.paint()


async def toggle_theme(controller: "Controller", argument: str) -> None:
    controller.app.theme = "light" if controller.app.theme == "dark" else "dark"


async def leave(controller: "Controller", argument: str) -> None:
    controller.app.exit()
