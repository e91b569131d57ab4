"""`toolchat` itself, and the list of its commands."""

from typing import Any

import click

from toolchat import __version__
from toolchat.cli.chat import open_chat
from toolchat.cli.command import Group, LazyCommands
from toolchat.cli.options import chat_options, load_settings

_COMMANDS = LazyCommands(
    run="toolchat.cli.run:run",
    tools="toolchat.cli.tools:tools",
    tap="toolchat.cli.tap:tap",
    why="toolchat.cli.why:why",
    sessions="toolchat.cli.sessions:sessions",
    undo="toolchat.cli.workspace:undo",
    trust="toolchat.cli.workspace:trust",
    auth="toolchat.cli.auth:auth",
    doctor="toolchat.cli.doctor:doctor",
    completion="toolchat.cli.completion:completion",
)
_EXAMPLES = """\b
Examples:
  toolchat                              Chat. The first start finds a model.
  toolchat --tools shop.py:find_order   Give the model a function of yours.
  toolchat --mcp 'dev=python srv.py'    Try an MCP server.
  toolchat --continue                   Resume the latest session.
  git diff | toolchat run "Review it"   Run one turn in a script.
  toolchat tap -- python agent.py       See your own program's calls.
"""


@click.group(
    cls=Group,
    invoke_without_command=True,
    commands=_COMMANDS,
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="toolchat")
@chat_options
@click.pass_context
def root(context: click.Context, /, **options: Any) -> None:
    """A terminal chat to see, control and debug tool calling.

    With no command, it opens the chat.
    """
    if context.invoked_subcommand is None:
        open_chat(load_settings(options))
