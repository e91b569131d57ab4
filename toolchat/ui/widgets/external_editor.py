"""Hands the terminal to the user's own editor."""

import re
import sys
from collections.abc import Mapping
from typing import Any

import click
from textual.app import App

from toolchat.core.errors import ToolchatError

_DEFAULT_EDITOR = "notepad" if sys.platform == "win32" else "vi"


def edit_draft(app: App[Any], draft: str, variables: Mapping[str, str]) -> str:
    """Return the draft as the editor left it, or raise ToolchatError.

    This blocks on purpose: while the editor has the terminal, nothing can be drawn or asked.
    """
    editor = variables.get("VISUAL") or variables.get("EDITOR") or _DEFAULT_EDITOR
    with app.suspend():
        # An exception that got out of this block would leave the app suspended.
        try:
            return _run_editor(editor, draft)
        except (click.ClickException, OSError, ValueError) as error:
            problem = str(error)
    raise ToolchatError(
        f"The editor {editor!r} failed, and the draft is unchanged. Check $EDITOR. ({problem})"
    )


def _run_editor(editor: str, draft: str) -> str:
    # Given a string, click would add a line break to it.
    saved = click.edit(draft.encode(), editor=editor, extension=".md", require_save=False)
    text = (saved or b"").decode("utf-8-sig")
    return re.sub(r"\r\n?", "\n", text).rstrip("\n")
