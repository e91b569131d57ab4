"""`toolchat tap`."""

import re
import shutil
import sys
from pathlib import Path
from typing import Any, get_args

import click

from toolchat.cli.chat import open_chat
from toolchat.cli.command import Command
from toolchat.cli.options import (
    current_environment,
    exact_text,
    load_settings,
    workspace_option,
)
from toolchat.config.schema import AskLevel
from toolchat.core.errors import ConfigError, ToolchatError

_EXAMPLES = """\b
Examples:
  toolchat tap -- python agent.py
  toolchat tap --ask all --allow 'get_*' -- ./agent
  toolchat tap --upstream http://localhost:11434/v1
"""
# These set up the chat that is forked from a tapped request.
_FORK_FLAGS = """
    --profile --base-url --model --api --strict --effort --set --no-stream
    --tools --mcp --no-builtin --python --env-file --stubs
    --system --tool-choice --allowed-tools --no-parallel
""".split()  # noqa: SIM905
_NEEDS_TERMINAL = "The tap's screen needs a terminal. In a script or a pipe, add --no-ui."
_ALLOW_ALONE = "--allow does nothing by itself, since the tap then only watches. Add --ask all."


class _CommandError(ToolchatError):
    exit_status = 127  # As from a shell


def _read_ask_level(word: str) -> str:
    """A program's tools have no known effect, so every level comes to the same."""
    if word.lower() not in get_args(AskLevel):
        raise ValueError("write --ask all.")
    return word.lower()


# The program's own options follow its name, even with no `--` before that.
@click.command(
    cls=Command,
    also_heeds=_FORK_FLAGS,
    mistaken_flags={"--base-url": "--upstream"},
    epilog=_EXAMPLES,
    context_settings={"allow_interspersed_args": False},
)
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- COMMAND]")
@click.option(
    "--upstream",
    metavar="URL",
    type=exact_text,
    help="The server to relay to. Default: the program's own.",
)
@click.option("--no-ui", is_flag=True, help="The program keeps the terminal and the exit status.")
@click.option(
    "--deny", metavar="RULE", multiple=True, help="Never pass such a call on. Repeatable."
)
@click.option(
    "--ask",
    type=_read_ask_level,
    metavar="all",
    help="Hold each call for approval.",
)
@click.option(
    "--allow",
    metavar="RULE",
    multiple=True,
    help="With --ask, pass on without approval. Repeatable.",
)
@workspace_option
def tap(command: tuple[str, ...], upstream: str | None, no_ui: bool, **options: Any) -> None:
    """Show and gate another program's tool calls.

    The program runs with OPENAI_BASE_URL and ANTHROPIC_BASE_URL set to a relay on this machine.
    With no command, the relay waits for a program in another terminal.
    """
    from toolchat.tap.options import TapOptions
    from toolchat.tap.upstreams import choose_upstreams

    settings = load_settings(options)
    given = settings.options
    is_gated = bool(given.deny or given.ask)
    if given.allow and not is_gated:
        raise ConfigError(_ALLOW_ALONE)
    if command:
        _check_command(command[0])
    tap_options = TapOptions(
        upstreams=choose_upstreams(upstream, settings.environment.variables),
        is_gated=is_gated,
        command=command,
    )

    if no_ui:
        from toolchat.cli.headless_tap import tap_without_ui

        tap_without_ui(settings, tap_options)
    elif sys.stdin.isatty() and sys.stdout.isatty():
        open_chat(settings, tap=tap_options)
    else:
        raise ConfigError(_NEEDS_TERMINAL)


def _check_command(name: str) -> None:
    if shutil.which(name, path=current_environment().variables.get("PATH")):
        return
    shown = click.format_filename(name)
    if re.match(r"\w+=", name):
        shown = shown.partition("=")[0] + "=…"  # The value may be a key.
        advice = "Set a variable before `toolchat`, and the program gets it."
    elif len(name.split()) > 1:
        advice = "Give the command as words, with no quotes around it: -- python agent.py"
    elif Path(name).is_file():
        advice = f"Name what runs it, as in: -- python {shown}"
    else:
        advice = "Check its name and your PATH."
    raise _CommandError(f"{shown!r} is no program that can be run. {advice}")
