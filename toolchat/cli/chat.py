"""Starts the terminal UI."""

import gc
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from toolchat.config.options import Resumption
from toolchat.config.settings import Settings
from toolchat.core.errors import ConfigError
from toolchat.util.lifetime import signals

if TYPE_CHECKING:
    from toolchat.tap.options import TapOptions


def open_chat(
    settings: Settings, tap: "TapOptions | None" = None, *, replay: str | None = None
) -> None:
    """Run the chat, a tap, or a replay of the session with this id, and exit."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ConfigError(
            "The chat needs a terminal. In a script or a pipe, use `toolchat run PROMPT`."
        )
    _tune_process(settings)
    from toolchat.ui.app import ToolchatApp

    if tap is None:
        app = ToolchatApp(settings, replay=replay)
    else:
        from toolchat.ui.tap.app import TapApp

        app = TapApp(settings, tap)
    with signals.stopping_with(app.request_exit):
        app.run()
    if app.farewell:
        with suppress(OSError):  # The terminal may be gone.
            click.echo(app.farewell)
    if app.resumption is not None:
        _print_how_to_resume(app.resumption, settings)
    if app.failure is not None:
        raise app.failure
    sys.exit(app.return_code)


def _print_how_to_resume(resumption: Resumption, settings: Settings) -> None:
    from toolchat.cli.resume import write_resume_command

    with suppress(OSError):  # The terminal or the current folder may be gone.
        command = write_resume_command(resumption, settings.environment.masker, Path.cwd())
        click.echo(f"To resume this session:\n  {command}")


def _tune_process(settings: Settings) -> None:
    """Textual reads its variables when it is imported, so this has to come first."""
    # In iTerm2, the kitty key protocol loses text from an input method.
    if settings.environment.variables.get("TERM_PROGRAM") == "iTerm.app":
        os.environ.setdefault("TEXTUAL_DISABLE_KITTY_KEY", "1")
    # A key's echo waits for the next tick. While the app is idle, nothing ticks.
    os.environ.setdefault("TEXTUAL_FPS", "200")
    # Keys stay quick while a thread imports or parses.
    sys.setswitchinterval(0.001)
    # Starting up makes no garbage. The app turns collection on again once it has loaded.
    gc.disable()
