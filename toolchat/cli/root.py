"""`toolchat` itself, and the list of its commands."""

from typing import Any

import click

from toolchat import __version__
from toolchat.cli.auth import auth
from toolchat.cli.chat import open_chat
from toolchat.cli.doctor import doctor
from toolchat.cli.options import chat_options, load_settings
from toolchat.cli.run import run
from toolchat.cli.sessions import sessions
from toolchat.cli.tap import tap
from toolchat.cli.tools import tools
from toolchat.cli.why import why
from toolchat.cli.workspace import trust, undo

_EXAMPLES = """\b
Examples:
  toolchat                                   chat; the first start helps you choose a model
  toolchat --profile ollama --tools ./tools  your own plugins, on a local server
  toolchat --continue                        go on with this folder's latest session
  git diff | toolchat run "Review this"      one turn, with no UI
  toolchat tap -- python agent.py            see the calls of your own program
  toolchat why ID                            say why a session's request or call failed
  toolchat tools new crm                     start a plugin
"""


@click.group(
    invoke_without_command=True,
    commands=[auth, doctor, run, sessions, tap, tools, trust, undo, why],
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


@root.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a shell's completion script.

    For bash or zsh, add to its startup file: eval "$(toolchat completion bash)"
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(root, {}, "toolchat", "_TOOLCHAT_COMPLETE").source())
