"""Hands the terminal to the user's own editor."""

import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from textual.app import App

from toolchat.core.errors import ToolchatError
from toolchat.util.lifetime import signals
from toolchat.util.lifetime.cleanup import terminate_tree
from toolchat.util.lifetime.watcher import Watcher

_DEFAULT_EDITOR = "vi"
_POLL_SECONDS = 0.05


def edit_draft(app: App[Any], draft: str, variables: Mapping[str, str]) -> str:
    """Return the draft as the editor left it, or raise ToolchatError."""
    saved = _edit_file(app, "draft.md", draft.encode(errors="replace"), variables)
    text = saved.decode("utf-8-sig", errors="replace")
    return re.sub(r"\r\n?", "\n", text).rstrip("\n")


def edit_value(app: App[Any], value: str, suffix: str, variables: Mapping[str, str]) -> str:
    """Return an argument's text exactly as the editor left it, or raise ToolchatError."""
    saved = _edit_file(app, f"argument{suffix}", value.encode(errors="replace"), variables)
    try:
        text = saved.decode()
    except UnicodeDecodeError:
        raise ToolchatError("The editor did not save UTF-8, so the text is unchanged.") from None
    if value.endswith("\n"):
        return text
    # Most editors end the last line whether they are asked to or not.
    return re.sub(r"\r?\n\Z", "", text)


def _edit_file(app: App[Any], name: str, content: bytes, variables: Mapping[str, str]) -> bytes:
    """This blocks on purpose: while the editor has the terminal, nothing can be drawn or asked."""
    editor = variables.get("VISUAL") or variables.get("EDITOR") or _DEFAULT_EDITOR
    with app.suspend():
        # An exception that got out of this block would leave the app suspended.
        try:
            return _edit(editor, name, content)
        except subprocess.CalledProcessError as error:
            problem = f"It ended with status {error.returncode}."
        except (OSError, ValueError) as error:
            problem = str(error)
    raise ToolchatError(
        f"The editor {editor!r} failed, and the {Path(name).stem} is unchanged. "
        f"Check $EDITOR. ({problem})"
    )


def _edit(editor: str, name: str, content: bytes) -> bytes:
    with tempfile.TemporaryDirectory(prefix="toolchat-") as folder:
        file = Path(folder, name)
        file.write_bytes(content)
        _run_editor([*shlex.split(editor), str(file)])
        return file.read_bytes()


def _run_editor(command: list[str]) -> None:
    """Wait for the editor, which does not outlive toolchat."""
    with signals.leaving_keys_to_child(), subprocess.Popen(command) as process:
        watcher = Watcher.to_terminate(process.pid)
        with signals.stopping_with(lambda: terminate_tree(process.pid)):
            # If another thread takes a signal, its handler runs only when this one wakes.
            while process.poll() is None:
                time.sleep(_POLL_SECONDS)
        watcher.dismiss()
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
