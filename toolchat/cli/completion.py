"""`toolchat completion`."""

import click
from click.shell_completion import get_completion_class

from toolchat.cli.command import Command

_EXAMPLES = """\b
Add one line to your shell's startup file:
  eval "$(toolchat completion bash)"
  eval "$(toolchat completion zsh)"
  toolchat completion fish | source
"""


@click.command(cls=Command, epilog=_EXAMPLES)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's completion script."""
    completer = get_completion_class(shell)
    assert completer is not None
    root = context.find_root().command
    click.echo(completer(root, {}, "toolchat", "_TOOLCHAT_COMPLETE").source())
