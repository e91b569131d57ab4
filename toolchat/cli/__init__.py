"""The command line. Each command imports what it needs when it runs, so that the chat paints early."""

import io
import os
import sys
from typing import Any

import click

from toolchat import __version__
from toolchat.cli import auth, doctor, run, sessions, tools, workspace
from toolchat.cli.options import chat_options, complain, launch
from toolchat.errors import ToolchatError

_EXAMPLES = """\b
Examples:
  toolchat                                   chat; the first start helps you choose a model
  toolchat --profile ollama --tools ./tools  your own plugins, on a local server
  toolchat --continue                        go on with this folder's latest session
  git diff | toolchat run "Review this"      one turn, with no UI
  toolchat tools new crm                     start a plugin
"""


@click.group(invoke_without_command=True, epilog=_EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="toolchat")
@chat_options
@click.pass_context
def cli(context: click.Context, /, **given: Any) -> None:
    """A terminal chat to see, control and debug tool calling. With no command, it opens the chat."""
    if context.invoked_subcommand is None:
        run.open_chat(launch(given))


@cli.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a shell's completion script.

    For bash or zsh, add to its startup file: eval "$(toolchat completion bash)"
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(cli, {}, "toolchat", "_TOOLCHAT_COMPLETE").source())


for command in (run.run, sessions.sessions, tools.tools, auth.auth, workspace.trust, workspace.undo, doctor.doctor):
    cli.add_command(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack the model's script.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = cli.main(prog_name="toolchat", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        status = 130
    except ToolchatError as error:
        complain(f"toolchat: {error}")
        status = error.exit_status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit complains.
        status = 1
    except OSError as error:
        complain(f"toolchat: {error}. Check the path, its permissions and the free space.")
        status = 1
    sys.exit(status)
